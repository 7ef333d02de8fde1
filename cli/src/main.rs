//! The `lagotto` launcher.

fn main() -> std::process::ExitCode {
    lagotto::launcher::main(&[&lagotto_sl::SimpleLanguage])
}
