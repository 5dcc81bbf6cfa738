//! Names that every DDS implementation and IDL compiler accepts.

use std::collections::HashSet;

/// Of a topic or a type, in DDS.
const NAME_BYTES_MAX: usize = 255;
/// Leaves room for the modules around it.
const IDENTIFIER_BYTES_MAX: usize = 200;

/// Words of C, C++ and Python that IDL compilers pass on unescaped.
const KEYWORDS: &str = "and as assert auto bool break case char class const continue def default del delete do double \
    elif else enum except extern finally float for from global goto if import in inline int is lambda long namespace \
    new not operator or pass private protected public raise register return short signed sizeof static struct switch \
    template this try typedef union unsigned virtual void volatile while with yield";

/// `path` is a topic's name within any federation, such as `objects/Car/Speed`.
pub fn topic_name(federation: &str, path: &str) -> String {
    shortened(format!("hla/{}/{path}", segment(federation)), NAME_BYTES_MAX)
}

/// Cyclone DDS takes only letters, digits, underscores and slashes, so any other byte is written as `_2d`.
pub(crate) fn segment(name: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    name.bytes().map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("_{byte:02x}") }).collect()
}

fn shortened(name: String, bytes_max: usize) -> String {
    match name.len() > bytes_max {
        true => format!("{}_{:x}", &name[..bytes_max - 33], md5::compute(&name)),
        false => name,
    }
}

/// The identifiers of one IDL scope, which must differ from each other and from the scope in more than letter case.
pub(crate) struct Scope(HashSet<String>);

impl Scope {
    pub fn new(taken: &[&str]) -> Self {
        Self(taken.iter().map(|name| name.to_lowercase()).collect())
    }

    pub fn name(&mut self, wanted: &str) -> String {
        let mut name = wanted.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        if !name.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
            name.insert(0, 'X');
        }
        if KEYWORDS.split(' ').any(|keyword| keyword == name) {
            name.push('_');
        }
        let name = shortened(name, IDENTIFIER_BYTES_MAX);
        // The count of names so far is free at the first try, however many share one spelling.
        let mut candidates = std::iter::once(name.clone()).chain([format!("{name}_")]);
        let numbered = (self.0.len()..).map(|number| format!("{name}_{number}"));
        candidates.by_ref().chain(numbered).find(|free| self.0.insert(free.to_lowercase())).unwrap_or_default()
    }
}
