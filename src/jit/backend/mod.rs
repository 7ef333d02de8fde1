//! From SSA to machine code. Lowering, register allocation and the frame are shared; an
//! architecture only constrains and encodes instructions.

mod allocate;
mod layout;
mod lower;
mod machine;
mod x64;

pub use x64::{IS_HOST, RETURN_REGISTER, Stubs, listing};

use super::abi::Assembly;
use super::ssa::Graph;

/// A larger frame could reach past the stack's reserve.
const MAX_FRAME: usize = 128 << 10;

/// `own_target` is the address of the function being compiled, and `None` for a loop.
pub fn assemble(
    graph: &mut Graph,
    own_target: Option<u64>,
    stubs: &Stubs,
    check: bool,
) -> Result<Assembly, String> {
    let program = allocate::allocate(lower::lower(graph, own_target), check)?;
    if program.frame_bytes > MAX_FRAME {
        return Err(format!("its frame would take {} bytes", program.frame_bytes));
    }
    x64::emit(program, own_target, stubs)
}
