//! `${name}` and `${name:default}`, and the files that they lead to.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::Variables;
use crate::node::Attribute;

/// How many placeholders one value may take to fill, which also ends a definition that names itself.
const STEPS_MAX: usize = 100;
const VALUE_BYTES_MAX: usize = 64 << 10;
/// All values together, so that a small file cannot fill memory.
pub const FILLED_BYTES_MAX: usize = 64 << 20;
/// Where the start scripts of ActiveMQ and Artemis take `-D` from.
const OPTION_VARIABLES: [&str; 4] = ["ACTIVEMQ_OPTS", "ACTIVEMQ_SSL_OPTS", "JAVA_ARGS", "JAVA_ARGS_APPEND"];

pub struct Placeholders {
    directory: PathBuf,
    defined: HashMap<String, String>,
    /// From the placeholder configurer.
    pub loaded: HashMap<String, String>,
    environment: HashMap<String, String>,
}

impl Placeholders {
    pub fn new(file: &Path, variables: &Variables) -> Self {
        let options = OPTION_VARIABLES.iter().filter_map(|name| variables.environment.get(*name));
        let options = options.flat_map(|options| options.split_whitespace());
        let options = options.filter_map(|option| option.strip_prefix("-D")?.split_once('='));
        let defined = options.map(|(name, value)| (name.into(), value.into())).chain(variables.defined.clone());
        let file = std::path::absolute(file).unwrap_or_else(|_| file.into());
        Self {
            directory: file.parent().unwrap_or(&file).into(),
            defined: defined.collect(),
            loaded: HashMap::new(),
            environment: variables.environment.clone(),
        }
    }

    /// The variable for `a.b` or `a-b` may also be `A_B`.
    pub fn get(&self, name: &str) -> Option<&String> {
        let variable = || self.environment.get(&name.replace(['.', '-'], "_").to_uppercase());
        self.defined.get(name).or(self.loaded.get(name)).or(self.environment.get(name)).or_else(variable)
    }

    /// As in a stock installation, where the file is in `conf`, or in Artemis's `etc`.
    fn guess(&self, name: &str) -> Option<String> {
        let base = ["activemq.base", "activemq.home", "artemis.instance"]
            .iter()
            .find_map(|name| self.get(name))
            .map(PathBuf::from);
        let base = base.unwrap_or_else(|| self.directory.parent().unwrap_or(&self.directory).into());
        let path = match name {
            "activemq.conf" | "artemis.instance.etc" => self.directory.clone(),
            "activemq.base" | "activemq.home" | "artemis.instance" => base,
            "activemq.data" => base.join("data"),
            _ => return None,
        };
        Some(path.display().to_string())
    }

    pub fn fill(&self, name: &str, written: &str) -> Attribute {
        let (mut attribute, mut steps) = (Attribute::new(name, ""), 0);
        attribute.value = self.expand(written, &mut attribute, &mut steps);
        attribute
    }

    fn expand(&self, mut rest: &str, attribute: &mut Attribute, steps: &mut usize) -> String {
        let mut filled = String::new();
        while let Some((start, end)) = next_placeholder(rest) {
            let whole = &rest[start..=end];
            filled += &rest[..start];
            *steps += 1;
            let value = (*steps <= STEPS_MAX).then(|| self.look_up(whole, attribute, steps)).flatten();
            match value.filter(|value| filled.len() + value.len() <= VALUE_BYTES_MAX) {
                Some(value) => filled += &value,
                None => {
                    attribute.unresolved.get_or_insert_with(|| whole.to_owned());
                    filled += whole;
                }
            }
            rest = &rest[end + 1..];
        }
        filled + rest
    }

    fn look_up(&self, whole: &str, attribute: &mut Attribute, steps: &mut usize) -> Option<String> {
        let inner = whole[2..whole.len() - 1].trim();
        if whole.starts_with('#') {
            // Of Spring's expression language, only the look-up of a variable.
            let key = ["systemEnvironment[", "systemProperties["].iter().find_map(|start| inner.strip_prefix(start))?;
            return self.get(key.strip_suffix(']')?.trim_matches(['\'', '"'])).cloned();
        }
        let inner = inner.strip_prefix("env:").unwrap_or(inner);
        let (name, default) = match inner.split_once(':').filter(|(name, _)| !name.contains("${")) {
            Some((name, default)) => (name, Some(default)),
            None => (inner, None),
        };
        let name = self.expand(name, attribute, steps);
        let known = self.get(&name).or_else(|| self.get(name.strip_prefix("env.")?));
        match known.map(String::as_str).or(default) {
            Some(value) => Some(self.expand(value, attribute, steps)),
            None => self.guess(&name).inspect(|_| attribute.is_guessed = true),
        }
    }

    /// The local file that a Spring resource names. One that is not there may have been copied beside the XML.
    pub fn locate(&self, resource: &str) -> Result<PathBuf, String> {
        let resource = resource.trim();
        let path = match resource.split_once(':') {
            Some(("classpath" | "classpath*", path)) => path.trim_start_matches('/'),
            Some(("file", path)) => path.strip_prefix("//").unwrap_or(path),
            Some((scheme, path)) if path.starts_with("//") => return Err(format!("nothing is fetched over {scheme}")),
            _ => resource,
        };
        let conf = self.get("activemq.conf").map_or(&*self.directory, Path::new);
        let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
        let base = self.directory.parent().unwrap_or(&self.directory);
        let places = [conf.join(path), self.directory.join(path), base.join(path), self.directory.join(name)];
        Ok(places.iter().find(|place| place.is_file()).unwrap_or(&places[0]).clone())
    }
}

/// Where the first `${..}` or `#{..}` starts, and where its closing brace is.
fn next_placeholder(text: &str) -> Option<(usize, usize)> {
    let start = text.as_bytes().windows(2).position(|pair| pair == b"${" || pair == b"#{")?;
    let mut depth = 0;
    let closes = |byte: u8| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth == 0
    };
    Some((start, start + 1 + text[start + 1..].bytes().position(closes)?))
}
