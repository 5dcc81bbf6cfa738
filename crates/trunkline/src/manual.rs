//! `trunkline manual`: the manual pages. The page `docs/commands.md` is made from the same definitions, by a test.

use std::path::PathBuf;

use crate::failure::Failure;

#[derive(clap::Args)]
pub struct Args {
    /// Where the pages go; it is created if missing
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

pub fn run(Args { directory }: &Args, program: clap::Command) -> Result<(), Failure> {
    std::fs::create_dir_all(directory)
        .and_then(|()| clap_mangen::generate_to(program, directory))
        .map_err(|error| Failure::new(format!("cannot write to {}: {error}", directory.display())))
}

#[cfg(test)]
mod reference {
    use std::fmt::Write;

    use clap::{Arg, Command, CommandFactory};

    const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/commands.md");
    const INTRODUCTION: &str = "<!-- UPDATE_DOCS=1 cargo test --bin trunkline reference writes this page. -->\n\
        # Commands\n\nEvery command and flag, as `--help` gives them. [The command line](cli.md) explains their use. \
        The flags that stand under a command hold for its subcommands too.\n";

    fn prose(text: &str) -> String {
        text.replace('\n', " ").replace('|', "\\|").replace('<', "&lt;").replace('*', "\\*")
    }

    fn row(argument: &Arg) -> String {
        let takes_value = argument.get_action().takes_values();
        let short = argument.get_short().map(|letter| format!("`-{letter}`, ")).unwrap_or_default();
        let list = match argument.get_value_delimiter() {
            Some(' ') => ", with spaces between items",
            Some(_) => ", with commas between items",
            None => "",
        };
        let variable = argument.get_env().map(|name| format!("`{}`{list}", name.display())).unwrap_or_default();
        let help = argument.get_help().unwrap_or_else(|| panic!("{argument} has no help"));
        let mut meaning = prose(&help.to_string());
        let choices: Vec<_> = argument.get_possible_values().iter().map(|it| it.get_name().to_owned()).collect();
        let defaults: Vec<_> = argument.get_default_values().iter().map(|it| it.display().to_string()).collect();
        for (label, values) in [("one of", choices), ("default", defaults)] {
            if takes_value && !values.is_empty() {
                write!(meaning, " [{label}: {}]", prose(&values.join(", "))).unwrap();
            }
        }
        format!("| {short}`{}` | {variable} | {} |\n", argument.to_string().replace('|', "\\|"), meaning.trim())
    }

    /// Flags that several commands share stand once, under the first of them.
    fn describe(command: &Command, parent: &Command, path: &str, seen: &mut Vec<(String, String)>, page: &mut String) {
        let about = prose(&command.get_about().map(ToString::to_string).unwrap_or_default());
        let level = if path.matches(' ').count() > 1 { "###" } else { "##" };
        write!(page, "\n{level} `{path}`\n\n{}.\n", about.trim_end_matches('.')).unwrap();
        let (mut rows, mut shared) = (String::new(), Vec::<(String, Vec<String>)>::new());
        let is_inherited = |argument: &Arg| parent.get_arguments().any(|it| it.get_id() == argument.get_id());
        for argument in command.get_arguments().filter(|it| !it.is_hide_set() && !is_inherited(it)) {
            let row = row(argument);
            match (argument.get_long(), seen.iter().find(|(known, _)| *known == row)) {
                (Some(flag), Some((_, first))) => match shared.iter_mut().find(|(owner, _)| owner == first) {
                    Some((_, flags)) => flags.push(format!("`--{flag}`")),
                    None => shared.push((first.clone(), vec![format!("`--{flag}`")])),
                },
                _ => {
                    rows += &row;
                    seen.push((row, path.to_owned()));
                }
            }
        }
        for (first, flags) in shared {
            writeln!(page, "As for [`{first}`](#{}): {}.", first.replace(' ', "-"), flags.join(", ")).unwrap();
        }
        if !rows.is_empty() {
            write!(page, "\n| argument | variable | meaning |\n|---|---|---|\n{rows}").unwrap();
        }
        describe_children(command, path, seen, page);
    }

    fn describe_children(command: &Command, path: &str, seen: &mut Vec<(String, String)>, page: &mut String) {
        for child in command.get_subcommands().filter(|it| !it.is_hide_set() && it.get_name() != "help") {
            describe(child, command, &format!("{path} {}", child.get_name()), seen, page);
        }
    }

    #[test]
    fn each_flag_of_serve_has_a_variable_of_its_name() {
        for argument in crate::Cli::command().find_subcommand("serve").unwrap().get_arguments() {
            let name = format!("TRUNKLINE_{}", argument.get_long().unwrap().to_uppercase().replace('-', "_"));
            assert_eq!(argument.get_env(), Some(name.as_ref()));
        }
    }

    #[test]
    fn the_page_of_commands_is_current() {
        let (mut program, mut page) = (crate::Cli::command(), INTRODUCTION.to_owned());
        program.build();
        let names = program.get_subcommands().map(Command::get_name).filter(|name| *name != "help");
        let contents: Vec<_> = names.map(|name| format!("[`{name}`](#trunkline-{name})")).collect();
        writeln!(page, "\n{}", contents.join(", ")).unwrap();
        describe_children(&program, "trunkline", &mut Vec::new(), &mut page);
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(PAGE, &page).unwrap();
        }
        let is_current = std::fs::read_to_string(PAGE).is_ok_and(|stored| stored == page);
        assert!(is_current, "docs/commands.md is out of date; run this test with UPDATE_DOCS=1");
    }
}
