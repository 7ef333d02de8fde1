//! Turns templates into strategies for text.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use proptest::prelude::*;
use proptest::strategy::Union;

/// Named strategies, each defined by templates in which `@name` stands for another.
///
/// A name means what it meant before the definition that uses it. So nothing is truly recursive: a rule that
/// mentions itself nests once for each time that it is defined, and all text is of bounded size.
#[derive(Clone, Default)]
pub struct Grammar {
    rules: HashMap<&'static str, BoxedStrategy<String>>,
}

impl Grammar {
    /// Defines `name` as a choice of weighted templates. It shrinks towards the first.
    pub fn define(&mut self, name: &'static str, choices: &[(u32, &str)]) {
        let choices = choices.iter().map(|&(weight, template)| (weight, self.expand(template)));
        self.rules.insert(name, Union::new_weighted(choices.collect()).boxed());
    }

    /// Defines `name` as an even choice of the words in `words`. It shrinks towards the first.
    pub fn words(&mut self, name: &'static str, words: &'static str) {
        let words: Vec<_> = words.split_whitespace().map(String::from).collect();
        self.rules.insert(name, prop::sample::select(words).boxed());
    }

    /// Defines `name` as a number in `range`.
    pub fn number(&mut self, name: &'static str, range: RangeInclusive<u32>) {
        self.rules.insert(name, range.prop_map(|number| number.to_string()).boxed());
    }

    /// Defines `name` as `template` some number of times. It shrinks by dropping any of them.
    pub fn repeat(&mut self, name: &'static str, template: &str, times: RangeInclusive<usize>) {
        let parts = prop::collection::vec(self.expand(template), times);
        self.rules.insert(name, parts.prop_map(|parts| parts.concat()).boxed());
    }

    /// The strategy that fills in each `@name` of `template` independently.
    pub fn expand(&self, template: &str) -> BoxedStrategy<String> {
        let mut pieces = template.split('@');
        let head = pieces.next().unwrap_or_default().to_owned();
        let (holes, tails): (Vec<_>, Vec<_>) = pieces
            .map(|piece| {
                let end = piece.find(|c: char| !c.is_ascii_lowercase() && c != '_').unwrap_or(piece.len());
                let (name, tail) = piece.split_at(end);
                let rule = self.rules.get(name).unwrap_or_else(|| panic!("`@{name}` is not defined yet"));
                (rule.clone(), tail.to_owned())
            })
            .unzip();
        holes
            .prop_map(move |fills| {
                fills.iter().zip(&tails).fold(head.clone(), |text, (fill, tail)| text + fill + tail)
            })
            .boxed()
    }
}
