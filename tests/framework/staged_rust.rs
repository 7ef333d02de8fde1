//! The constructs of staged Rust. Each sample is also built as plain Rust, which says what it means.

use lagotto::prelude::*;

use crate::harness::{Extension, Program};

#[derive(Clone, Copy, Staged)]
struct Point {
    x: i64,
    y: i64,
}

#[derive(Clone, Copy, Staged)]
struct Segment(Point, Point);

#[derive(Clone, Copy, Staged)]
enum Figure {
    Empty,
    Dot(Point),
    Circle { center: Point, radius: u8 },
}

#[derive(Clone, Copy, PartialEq, Staged)]
enum Sign {
    Negative = -5,
    Zero = 3,
    Positive,
}

#[derive(Clone, Copy, Staged)]
struct Pair<A, B> {
    first: A,
    second: B,
}

const LIMIT: i64 = 3;
const ORIGIN: Point = Point { x: 0, y: 7 };
const PRIMES: [i64; 4] = [2, 3, 5, 7];

#[staged]
fn figure(n: i64) -> Figure {
    match n {
        ..0 => Figure::Empty,
        0..=LIMIT => Figure::Dot(Point { x: n, y: 2 }),
        _ => Figure::Circle { radius: n as u8, center: Point { y: n, x: 1 } },
    }
}

#[staged]
fn sign(n: i64) -> Sign {
    if n < 0 {
        Sign::Negative
    } else if n == 0 {
        Sign::Zero
    } else {
        Sign::Positive
    }
}

#[staged]
fn half(n: i64) -> Option<i64> {
    if n % 2 == 0 { Some(n / 2) } else { None }
}

#[staged]
fn quarter(n: i64) -> Result<i64, i8> {
    let quarter = half(half(n).ok_or(-1)?).ok_or(-2)?;
    Ok(quarter)
}

#[staged]
fn eighth(n: i64) -> Option<i64> {
    half(half(half(n)?)?)
}

#[staged]
fn bump(counter: &mut i64) -> i64 {
    *counter += 1;
    *counter
}

#[staged]
fn exchange<T: lagotto::Portable>(a: &mut T, b: &mut T) {
    let old = *a;
    *a = *b;
    *b = old;
}

#[staged]
trait Weigh: Staged {
    const SCALE: i64;

    fn weight(&self) -> i64;

    fn scaled(&self) -> i64 {
        self.weight() * Self::SCALE
    }
}

#[staged]
impl Weigh for Point {
    const SCALE: i64 = 10;

    fn weight(&self) -> i64 {
        self.x * 100 + self.y
    }
}

#[staged]
impl<A: Weigh, B: Weigh> Weigh for Pair<A, B> {
    const SCALE: i64 = A::SCALE + B::SCALE;

    fn weight(&self) -> i64 {
        self.first.scaled() - self.second.weight()
    }
}

#[staged]
impl Point {
    fn shift(&mut self, by: i64) {
        self.x += by;
        self.y = self.x - self.y;
    }

    fn mirrored(mut self) -> Self {
        exchange(&mut self.x, &mut self.y);
        self
    }
}

#[staged]
impl Weigh for Segment {
    const SCALE: i64 = 1;

    fn weight(&self) -> i64 {
        self.1.x - self.0.x
    }
}

impl Segment {
    /// Plain Rust prefers this to the trait's method. Staged code cannot see it.
    fn weight(&self) -> i64 {
        -1
    }
}

/// Runs the sample `S`.
#[node]
struct Run<S: Sample> {
    operand: Child,
    #[fresh]
    sample: std::marker::PhantomData<fn() -> S>,
}

#[staged]
trait Sample: 'static {
    fn run(n: i64) -> i64;
}

#[specialize(operand)]
impl<S: Sample> Run<S> {
    #[case]
    fn int(n: i64) -> i64 {
        S::run(n)
    }
}

fn check<S: Sample>(reference: fn(i64) -> i64) {
    let run: Extension = |cx, name, children| (name == "run").then(|| Run::<S>::new(cx, children[0]));
    Program::with(run, "(def f (n) (run n))").in_every_mode(|machine| {
        for n in [-7, -2, 0, 1, 2, 3, 4, 8, 13, 300] {
            machine.expect(&format!("(f {n})"), &reference(n).to_string());
        }
    });
}

/// Makes a test of each function body. A second body, after `=>`, is what the first means.
macro_rules! samples {
    ($($name:ident($n:ident) $body:block $(=> $meaning:block)?)*) => {$(
        #[test]
        fn $name() {
            struct Body;

            #[staged]
            impl Sample for Body {
                fn run($n: i64) -> i64 $body
            }

            check::<Body>(|$n| samples!(@last $body $($meaning)?));
        }
    )*};
    (@last $earlier:block $last:block) => { $last };
    (@last $only:block) => { $only };
}

samples! {
    let_else_and_early_return(n) {
        let Some(even) = half(n) else { return -1 };
        let (Figure::Dot(Point { x, .. }) | Figure::Circle { center: Point { y: x, .. }, .. }) = figure(even) else {
            return -2;
        };
        x
    }

    if_let_chains(n) {
        if let Some(a) = half(n) && a > 0 && let Some(b) = half(a) && b != 1 {
            a + b
        } else if let Figure::Dot(point) = figure(n) && (point.x == 1 || point.x == 3) {
            point.y
        } else {
            -1
        }
    }

    match_with_guards_ranges_and_alternatives(n) {
        match (n, figure(n)) {
            (LIMIT, _) => 1,
            (-7 | 13, _) => 2,
            (small @ -3..1, Figure::Empty) => small,
            (_, Figure::Dot(Point { x: 0, y })) => y + 10,
            (_, Figure::Dot(point)) if point.x == point.y => 4,
            (_, Figure::Circle { radius: radius @ 8.., center }) if center.y > 255 => radius as i64,
            (_, Figure::Circle { radius: 0..8, .. }) => 6,
            _ => 7,
        }
    }

    a_failed_guard_tries_the_other_alternative(n) {
        let mut tries = 0;
        let found = match (n, 3) {
            (x, _) | (_, x) if bump(&mut tries) > 0 && x == 3 => x,
            _ => 0,
        };
        let nested = match Some(((n, 2), n > 1)) {
            Some(((x, _) | (_, x), true | false)) if x == 2 => x,
            _ => 0,
        };
        nested * 100 + found * 10 + tries
    }

    labelled_loops_and_blocks(n) {
        let mut total = 0;
        let last = 'outer: loop {
            let mut i = 0;
            'inner: while i < 5 {
                i += 1;
                total += 'weight: {
                    if i == 2 { break 'weight 10; }
                    if i == 3 { continue 'inner; }
                    if total > n { break 'outer i; }
                    if i == 4 { continue 'outer; }
                    1
                };
            }
        };
        total * 10 + last
    }

    for_loops_over_ranges(n) {
        let mut total = 0;
        'rows: for row in -2..n.min(9) {
            for column in 253..=255u8 {
                if row == 2 && column == 254 { continue 'rows; }
                total = total * 3 + row + column as i64;
            }
        }
        for empty in n..=LIMIT { total += empty; }
        total
    }

    while_let(n) {
        let (mut rest, mut count) = (n + 16, 0);
        while let Some(next) = half(rest) { rest = next; count += 1; }
        rest * 10 + count
    }

    question_marks(n) {
        let tail = eighth(n).unwrap_or(9);
        match quarter(n) { Ok(quarter) => quarter * 100 + tail, Err(code) => code as i64 }
    }

    enums_without_fields(n) {
        (sign(n) == Sign::Zero) as i64 + 2 * (sign(n) != sign(n - 2)) as i64 + 4 * matches!(sign(n), Sign::Negative) as i64
    }

    tuples_and_nested_structs(n) {
        let mut segment = Segment(ORIGIN, Point { x: n, y: 1 });
        let copy = segment;
        segment.0.y += n;
        segment.1 = Point { x: segment.1.y, y: segment.1.x };
        let mut nested = (n, (segment, ()), true);
        nested.1.0.0.x = 5;
        let (_, (Segment(from, to), ()), _) = nested;
        from.weight() * 1000 + to.weight() + copy.0.y
    }

    assignment_reads_all_of_its_value_first(n) {
        let mut pair = (n, 1);
        for _ in 0..3 { pair = (pair.1, pair.0 + pair.1); }
        pair = (pair.1, pair.0);
        pair.0 * 1000 + pair.1
    }

    operands_are_read_in_order(n) {
        let mut x = n;
        let sum = x + { x = 5; x } * bump(&mut x) + x;
        x += bump(&mut x);
        let tuple = (x, bump(&mut x), x);
        sum * 1000 + tuple.0 * 100 + tuple.1 * 10 + tuple.2
    }

    a_binding_is_a_copy(n) {
        let mut option = half(n);
        let mut x = n;
        let old = x;
        x += 1;
        match option {
            Some(inner) => { option = Some(x); inner + option.unwrap_or(0) * old }
            None => old,
        }
    }

    arrays_with_a_run_time_index(n) {
        let index = (n & 3) as usize;
        let (mut counts, mut points) = ([0u8; 4], [ORIGIN, Point { x: n, y: n }]);
        counts[index] = 200;
        counts[3 - index] += 50;
        points[index / 2] = Point { x: PRIMES[index], y: points[1].y };
        let floats = [0.5, n as f64];
        counts[1] as i64 + points[index % 2].weight() * 1000 + (floats[index % 2] * 4.0) as i64
    }

    parts_of_elements_are_assigned(n) {
        let (mut points, mut grid) = ([ORIGIN; 2], [[0; 2]; 2]);
        points[1].x = n;
        points[(n & 1) as usize].y += 1;
        grid[(n & 1) as usize][(n >> 1 & 1) as usize] = 9;
        points[0].weight() + points[1].weight() * 2 + grid[1][0]
    }

    references_to_locals_and_fields(n) {
        let mut segment = Segment(ORIGIN, Point { x: n, y: 1 });
        let end = &mut segment.1;
        end.shift(2);
        bump(&mut end.y);
        let x = &mut end.x;
        if n > 2 { *x *= 2; }
        exchange(&mut segment.0, &mut segment.1);
        let start = &segment.0;
        start.mirrored().weight() + start.x
    }

    patterns_bind_through_a_mutable_reference(n) {
        let mut shape = figure(n);
        if let Figure::Dot(point) = &mut shape { point.shift(1); }
        match &mut shape {
            Figure::Circle { radius, .. } => *radius /= 2,
            other => if n == 0 { *other = Figure::Empty },
        }
        match &shape { Figure::Empty => 0, Figure::Dot(point) => point.weight(), Figure::Circle { radius, .. } => *radius as i64 }
    }

    generics_and_staged_traits(n) {
        let inner = Pair { first: Point { x: n, y: 1 }, second: ORIGIN };
        Pair { first: inner, second: ORIGIN }.scaled() + <Point as Weigh>::scaled(&ORIGIN)
    }

    an_untyped_literal_has_the_type_that_rust_gives_it(n) {
        let mut int = 2_000_000_000;
        if n > 0 { int += int; }
        let mut byte = 250;
        byte += n as u8;
        let float = 16_777_217.0;
        int as i64 + byte as i64 + float as i64
    } => {
        let int = if n > 0 { 4_000_000_000 - (1 << 32) } else { 2_000_000_000 };
        int + (250 + n).rem_euclid(256) + 16_777_217
    }

    an_unstaged_method_does_not_shadow_a_staged_one(n) {
        Segment(ORIGIN, Point { x: n, y: 0 }).weight()
    } => {
        assert_eq!(Segment(ORIGIN, ORIGIN).weight(), -1);
        n
    }
}
