//! Dictionaries, made of the short string literals in a parser's source, so that they never fall behind it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::input::{NUMBERED, REPEAT, SEPARATOR};

const WORD_BYTES_MAX: usize = 48;
const EXTREMES: [&str; 8] =
    ["-1", "65536", "2147483647", "-2147483648", "4294967295", "9223372036854775807", "-9223372036854775808", "1e308"];

/// The texts of the repository's files at or under `path` that have this extension.
pub fn texts(path: &str, extension: &str) -> Vec<String> {
    fn find(path: PathBuf, found: &mut BTreeSet<PathBuf>) {
        match fs::read_dir(&path) {
            Ok(entries) => entries.flatten().for_each(|entry| find(entry.path(), found)),
            Err(_) => drop(found.insert(path)),
        }
    }
    let mut found = BTreeSet::new();
    find(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path), &mut found);
    let wanted = found.iter().filter(|path| path.extension().is_some_and(|it| it == extension));
    wanted.filter_map(|path| fs::read_to_string(path).ok()).collect()
}

/// In libFuzzer's format.
pub fn dictionary(folders: &[&str]) -> String {
    let mut words = BTreeSet::from([SEPARATOR.to_vec(), "é".into(), "😀".into()]);
    words.extend([1, 2, 3, 4, 8, 16, NUMBERED | 4, NUMBERED | 8].map(|count| [REPEAT[0], REPEAT[1], count].to_vec()));
    words.extend(EXTREMES.map(Vec::from));
    words
        .extend([i64::MAX, i64::MIN, -1].into_iter().flat_map(|it| [it.to_be_bytes().into(), it.to_le_bytes().into()]));
    let has_utf16 = folders.iter().any(|folder| folder.contains("artemis"));
    for source in folders.iter().flat_map(|folder| texts(&format!("crates/{folder}"), "rs")) {
        let is_word = |text: &&str| (2..=WORD_BYTES_MAX).contains(&text.len()) && !text.contains([' ', '{', '\\']);
        for word in source.lines().flat_map(|line| line.split('"').skip(1).step_by(2)).filter(is_word) {
            let wide = word.encode_utf16().flat_map(u16::to_le_bytes).take(64);
            words.insert(if has_utf16 { wide.collect() } else { word.into() });
        }
    }
    let escaped = |word: &Vec<u8>| word.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>();
    words.iter().map(|word| format!("\"{}\"\n", escaped(word))).collect()
}
