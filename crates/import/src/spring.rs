//! Spring's layer: imports, placeholder configurers, references and `<bean>` forms. What comes out is each broker as
//! ActiveMQ's own elements would write it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::node::{Attribute, Node, no_value};
use crate::placeholders::{FILLED_BYTES_MAX, Placeholders};
use crate::report::{Setting, Status};
use crate::xml::{self, DEPTH_MAX, ELEMENTS_MAX};
use crate::{ImportError, Variables, files};

const FILES_MAX: usize = 64;
/// Classes whose elements are not simply their names with a small first letter.
const ELEMENT_NAMES: [(&str, &str); 10] = [
    ("BrokerService", "broker"),
    ("XBeanBrokerService", "broker"),
    ("SslBrokerService", "broker"),
    ("ActiveMQQueue", "queue"),
    ("ActiveMQTopic", "topic"),
    ("SpringSslContext", "sslContext"),
    ("KahaDBPersistenceAdapter", "kahaDB"),
    ("DefaultAuthorizationMap", "authorizationMap"),
    ("XBeanAuthorizationMap", "authorizationMap"),
    ("XBeanAuthorizationEntry", "authorizationEntry"),
];
/// What tells Spring how to make a bean, and is no setting.
const WIRING: [&str; 8] =
    ["id", "class", "init-method", "destroy-method", "depends-on", "lazy-init", "scope", "singleton"];

pub struct Beans {
    pub brokers: Vec<Node>,
    pub placeholders: Placeholders,
    /// On all that stands outside the brokers.
    pub settings: Vec<Setting>,
    /// The port of ActiveMQ's web console.
    pub console_port: Option<u16>,
}

impl Beans {
    pub fn read(file: &Path, variables: &Variables) -> Result<Self, ImportError> {
        let placeholders = Placeholders::new(file, variables);
        let mut beans = Self { brokers: Vec::new(), placeholders, settings: Vec::new(), console_port: None };
        let content = files::read(file).map_err(ImportError)?;
        let (mut top, mut seen) = (Vec::new(), HashSet::from([file.canonicalize().unwrap_or_default()]));
        beans.collect(xml::parse(file, &content)?, None, &mut top, &mut seen)?;

        let all = || top.iter().flat_map(|(node, _)| node.descendants());
        let by_id = all().filter_map(|node| Some((id_of(node)?, node))).collect();
        let placeholders = &beans.placeholders;
        let mut wiring = Wiring { by_id, placeholders, used: HashSet::new(), elements: 0, bytes: 0 };
        for node in all().filter(|node| element_name(node).eq_ignore_ascii_case("broker")) {
            beans.brokers.push(wiring.bean(node, 0)?);
        }
        if let Some(console) = wiring.by_id.get("jettyPort").copied() {
            beans.console_port = wiring.bean(console, 0)?.get("port").and_then(|port| port.text().parse().ok());
        }
        for (node, is_console) in &top {
            let is_used = id_of(node).is_some_and(|id| wiring.used.contains(id))
                || node.descendants().into_iter().any(|node| element_name(node).eq_ignore_ascii_case("broker"));
            if !(is_used || *is_console) {
                let label = id_of(node).or(node.raw("class").map(Attribute::text));
                let path = label.map_or(node.name.clone(), |label| format!("{}[{label}]", node.name));
                let note = "it is no part of the broker, and Trunkline runs no Java";
                beans.settings.push(Setting::new(&path, Status::Unsupported, note));
            }
        }
        Ok(beans)
    }

    /// Gathers the top-level beans of a file and its imports, each with whether it belongs to the web console.
    fn collect(
        &mut self,
        parent: Node,
        origin: Option<&Path>,
        top: &mut Vec<(Node, bool)>,
        seen: &mut HashSet<PathBuf>,
    ) -> Result<(), ImportError> {
        for node in parent.children {
            let class = node.raw("class").map_or("", Attribute::text);
            if node.is("beans") || node.is("blueprint") {
                self.collect(node, origin, top, seen)?;
            } else if node.is("property-placeholder") || class.contains("Placeholder") && class.ends_with("Configurer")
            {
                self.configure(&node);
            } else if node.is("import") {
                self.import(&node, top, seen)?;
            } else if !node.is("description") {
                top.push((node, origin.is_some_and(|path| is_console(&path.to_string_lossy()))));
            }
        }
        Ok(())
    }

    fn import(
        &mut self,
        node: &Node,
        top: &mut Vec<(Node, bool)>,
        seen: &mut HashSet<PathBuf>,
    ) -> Result<(), ImportError> {
        let written = node.raw("resource").map_or("", Attribute::text);
        let beside = Path::new(&*node.file).with_file_name("").join(written);
        let located = if beside.is_file() { Ok(beside) } else { self.locate(written) };
        let read = located.and_then(|path| Ok((files::read_named(&path)?, path)));
        let (status, note) = match &read {
            _ if is_console(written) => (Status::Approximated, "Trunkline has its own console and API".to_owned()),
            Ok((_, path)) => (Status::Honoured, format!("{} was read", path.display())),
            Err(cause) => (Status::Unsupported, format!("what it holds is left out: {cause}")),
        };
        self.settings.push(Setting::new(&format!("import[{written}]"), status, &note));
        let Ok((content, path)) = read else { return Ok(()) };
        if !seen.insert(path.canonicalize().unwrap_or_default()) {
            return Ok(());
        } else if seen.len() > FILES_MAX + 1 {
            // The first is the file that imports them.
            return Err(node.error(format!("over {FILES_MAX} files are imported")));
        }
        match xml::parse(&path, &content) {
            Err(_) if is_console(written) => Ok(()),
            parsed => self.collect(parsed?, Some(&path), top, seen),
        }
    }

    fn locate(&self, written: &str) -> Result<PathBuf, String> {
        let resource = self.placeholders.fill("", written);
        let path = self.placeholders.locate(&resource.value)?;
        resource.unresolved.filter(|_| !path.is_file()).map_or(Ok(path), |placeholder| Err(no_value(&placeholder)))
    }

    /// Loads what a placeholder configurer names or holds.
    fn configure(&mut self, configurer: &Node) {
        let mut locations = Vec::new();
        for node in configurer.descendants() {
            let (name, value) = (node.raw("name").map_or("", Attribute::text), node.raw("value").map(Attribute::text));
            if name == "location" || name == "locations" {
                locations.extend(value.into_iter().chain(node.descendants().into_iter().map(|node| &*node.text)));
            } else if node.is("default-properties") {
                let pair = |child: &Node| Some((child.raw("name")?.value.clone(), child.raw("value")?.value.clone()));
                node.children.iter().filter_map(pair).for_each(|(name, value)| self.set_default(name, value));
            } else if let Some(key) = node.raw("key").filter(|_| node.is("prop")) {
                self.set_default(key.text().into(), node.text.trim().into());
            } else if name == "properties" {
                let pairs = node.named("value").into_iter().flat_map(|value| files::properties(&value.text));
                pairs.for_each(|(name, value)| self.set_default(name, value));
            }
            locations.extend(["location", "locations"].iter().filter_map(|name| node.raw(name)).map(Attribute::text));
        }
        let locations: Vec<_> = locations.into_iter().flat_map(crate::node::split_list).collect();
        if locations.is_empty() {
            self.settings.push(Setting::new("placeholders", Status::Honoured, "they are filled in"));
        }
        for location in locations.into_iter().take(FILES_MAX) {
            let (status, note) = match self.locate(location).and_then(|path| files::read_named(&path)) {
                Ok(content) => {
                    self.placeholders.loaded.extend(files::properties(&content.text));
                    (Status::Honoured, "its values are filled in".to_owned())
                }
                Err(cause) => (Status::Unsupported, cause),
            };
            self.settings.push(Setting::new(&format!("placeholders[{location}]"), status, &note));
        }
    }

    fn set_default(&mut self, name: String, value: String) {
        self.placeholders.loaded.entry(name).or_insert(value);
    }
}

fn is_console(resource: &str) -> bool {
    resource.rsplit(['/', ':']).next().is_some_and(|name| name.starts_with("jetty"))
}

fn id_of(node: &Node) -> Option<&str> {
    node.raw("id").or(node.raw("name").filter(|_| node.is("bean"))).map(Attribute::text)
}

/// Only ActiveMQ's own classes are recognised: another may have the same name, and do anything.
fn element_name(node: &Node) -> String {
    let class = node.raw("class").filter(|_| node.is("bean")).map(Attribute::text);
    let Some(class) = class.and_then(|class| class.strip_prefix("org.apache.activemq.")?.rsplit('.').next()) else {
        return node.name.clone();
    };
    let (first, rest) = class.split_at(class.ceil_char_boundary(1));
    let special = ELEMENT_NAMES.iter().find(|(name, _)| *name == class);
    special.map_or_else(|| first.to_lowercase() + rest, |(_, element)| (*element).to_owned())
}

struct Wiring<'a> {
    by_id: HashMap<&'a str, &'a Node>,
    placeholders: &'a Placeholders,
    used: HashSet<&'a str>,
    elements: usize,
    bytes: usize,
}

impl<'a> Wiring<'a> {
    fn bean(&mut self, node: &'a Node, depth: usize) -> Result<Node, ImportError> {
        let class = node.raw("class").map(|class| class.text().to_owned());
        let mut bean = Node { class, text: node.text.trim().into(), ..self.shell(&element_name(node), node, depth)? };
        for Attribute { name, value, .. } in &node.attributes {
            let reference = name.strip_suffix("-ref").map(|name| (name, &**value));
            let marked = || Some((&**name, value.strip_prefix('#').filter(|id| self.by_id.contains_key(id))?));
            if let Some((name, id)) = reference.or_else(marked) {
                let children = self.referent(id, node, depth)?;
                bean.children.push(Node { children, ..self.shell(name, node, depth)? });
            } else if !(WIRING.contains(&&**name) || node.is("bean") && name == "name") {
                bean.attributes.push(self.fill(name, value, node)?);
            }
        }
        for child in &node.children {
            let is_argument = child.is("constructor-arg") || child.is("argument");
            let name = child.raw("name").filter(|_| child.is("property") || is_argument).map(Attribute::text);
            let argument = if bean.is("queue") || bean.is("topic") { "physicalName" } else { "argument" };
            let name = if is_argument && (name.is_none() || argument != "argument") { Some(argument) } else { name };
            match (name, plain_value(child)) {
                (Some(name), Some(value)) => bean.attributes.push(self.fill(name, value, child)?),
                (Some(name), None) => {
                    let children = match child.raw("ref") {
                        Some(id) => self.referent(id.text(), child, depth)?,
                        None => self.contents(child, depth + 1)?,
                    };
                    bean.children.push(Node { children, ..self.shell(name, child, depth)? });
                }
                // As in `<brokerName>a</brokerName>`.
                (None, Some(value)) if child.attributes.is_empty() && !child.is("value") => {
                    bean.attributes.push(self.fill(&child.name, value, child)?);
                }
                (None, _) => bean.children.extend(self.values(child, depth + 1)?),
            }
        }
        Ok(bean)
    }

    /// The beans that an element stands for: itself, a list's items, or what it refers to.
    fn values(&mut self, node: &'a Node, depth: usize) -> Result<Vec<Node>, ImportError> {
        self.shell("", node, depth)?;
        let id = ["bean", "local", "component-id"].iter().find_map(|name| node.raw(name)).filter(|_| node.is("ref"));
        match id {
            Some(id) => self.referent(id.text(), node, depth),
            None if ["list", "set", "array"].iter().any(|name| node.is(name)) => self.contents(node, depth),
            None if node.is("null") || node.is("description") => Ok(Vec::new()),
            None if node.is("value") => {
                let attributes = vec![self.fill("value", node.text.trim(), node)?];
                Ok(vec![Node { attributes, ..self.shell("value", node, depth)? }])
            }
            None => Ok(vec![self.bean(node, depth)?]),
        }
    }

    fn contents(&mut self, node: &'a Node, depth: usize) -> Result<Vec<Node>, ImportError> {
        let lists: Result<Vec<_>, _> = node.children.iter().map(|child| self.values(child, depth + 1)).collect();
        Ok(lists?.into_iter().flatten().collect())
    }

    fn referent(&mut self, id: &str, place: &Node, depth: usize) -> Result<Vec<Node>, ImportError> {
        let found = self.by_id.get_key_value(id).map(|(id, node)| (*id, *node));
        // Services and plugins often point back at their broker.
        let Some((id, node)) = found.filter(|(_, node)| element_name(node) != "broker") else {
            return Ok(vec![Node { attributes: vec![Attribute::new("bean", id)], ..self.shell("ref", place, depth)? }]);
        };
        self.used.insert(id);
        self.values(node, depth + 1)
    }

    fn fill(&mut self, name: &str, written: &str, place: &Node) -> Result<Attribute, ImportError> {
        let attribute = self.placeholders.fill(name, written);
        self.bytes += name.len() + attribute.value.len();
        if self.bytes > FILLED_BYTES_MAX { Err(too_large(place)) } else { Ok(attribute) }
    }

    fn shell(&mut self, name: &str, place: &Node, depth: usize) -> Result<Node, ImportError> {
        self.elements += 1;
        self.bytes += name.len() + place.text.len();
        if depth > 2 * DEPTH_MAX || self.elements > 4 * ELEMENTS_MAX || self.bytes > FILLED_BYTES_MAX {
            return Err(too_large(place));
        }
        Ok(Node { name: name.into(), file: place.file.clone(), line: place.line, ..Node::default() })
    }
}

fn too_large(place: &Node) -> ImportError {
    place.error("references or placeholders go round in a circle, or make the file too large")
}

/// The text that a property is set to, if it is text.
fn plain_value(property: &Node) -> Option<&str> {
    let holder = match &property.children[..] {
        [] => property,
        [value] if value.is("value") => value,
        _ => return None,
    };
    property.raw("value").map(|value| &*value.value).or(Some(holder.text.trim()).filter(|text| !text.is_empty()))
}
