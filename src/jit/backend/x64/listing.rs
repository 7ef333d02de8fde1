//! Disassembly.

/// One line for each instruction, with offsets from the start.
#[cfg(feature = "listings")]
pub fn listing(instructions: &[u8]) -> String {
    use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};

    let (mut formatter, mut text) = (IntelFormatter::new(), String::new());
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_space_after_operand_separator(true);
    for instruction in Decoder::new(64, instructions, DecoderOptions::NONE) {
        text += &format!("{:6x}  ", instruction.ip());
        formatter.format(&instruction, &mut text);
        text.push('\n');
    }
    text
}

#[cfg(not(feature = "listings"))]
pub fn listing(instructions: &[u8]) -> String {
    format!("{} bytes; the `listings` feature disassembles them\n", instructions.len())
}
