//! The interfaces of the configured IDL files.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use trunkline_idl::{IdlFile, corba};

use super::type_codes::type_code;
use super::{Interface, Operation};
use crate::Settings;

/// Their operations belong to the proxy, and are no events.
const SERVICE_MODULES: [&str; 2] = ["CosEventComm::", "CosTypedEventComm::"];

/// An interface, or why it cannot carry events.
type Entry = Result<Arc<Interface>, String>;

/// By repository id and by scoped name.
#[derive(Default)]
pub struct Catalog {
    for_pushing: HashMap<String, Entry>,
    for_pulling: HashMap<String, Entry>,
}

impl Catalog {
    pub fn load(settings: &Settings) -> Result<Self, String> {
        let mut catalog = Self::default();
        for file in corba::load(&settings.idl, &settings.idl_include).map_err(|error| error.to_string())? {
            corba::parts(&file).2.interfaces.keys().for_each(|name| catalog.add(&file, name));
        }
        Ok(catalog)
    }

    /// For pulling, the key may name `I` or `Pull<I>`, and the file need declare only one of them.
    pub(crate) fn find(&self, key: &str, is_push: bool) -> Entry {
        let table = if is_push { &self.for_pushing } else { &self.for_pulling };
        let found = table.get(key.trim().trim_start_matches("::")).cloned();
        found.unwrap_or_else(|| Err("no file of corba.idl declares it".into()))
    }

    fn add(&mut self, file: &IdlFile, name: &str) {
        let (ids, (scope, own)) = (ids(file, name), name.split_at(name.rfind(':').map_or(0, |at| at + 1)));
        let enter = |table: &mut HashMap<_, _>, keys: &[&str], entry: Entry| {
            table.extend(keys.iter().map(|key| ((*key).to_owned(), entry.clone())));
        };
        let interface = |ids: &[&'static str], operations: &Result<Vec<Operation>, String>| {
            operations.clone().map(|operations| Arc::new(Interface { ids: ids.into(), operations }))
        };
        let (pushed, interfaces) = (operations(file, name, None), &corba::parts(file).2.interfaces);
        enter(&mut self.for_pushing, &[name, ids[0]], interface(&ids, &pushed));
        if let Some(pushing) = own.strip_prefix("Pull").map(|own| format!("{scope}{own}")) {
            enter(&mut self.for_pulling, &[name, ids[0]], interface(&ids, &operations(file, name, Some(&pushing))));
        } else if let pulling = format!("{scope}Pull{own}")
            && interfaces.contains_key(&pulling)
        {
            let entry = interface(&self::ids(file, &pulling), &operations(file, &pulling, Some(name)));
            enter(&mut self.for_pulling, &[name, ids[0]], entry);
        } else {
            let (head, tail) = ids[0].split_at(ids[0].rfind(own).unwrap_or(0));
            let id = intern(format!("{head}Pull{tail}"));
            enter(&mut self.for_pulling, &[name, ids[0], &format!("{scope}Pull{own}"), id], interface(&[id], &pushed));
        }
    }
}

/// Objects give their interfaces as static text. Loading the files again, as after a failover, takes no more memory.
fn intern(id: String) -> &'static str {
    static KNOWN: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut known = KNOWN.lock();
    known.get(&*id).copied().unwrap_or_else(|| {
        let id = &*id.leak();
        known.insert(id);
        id
    })
}

/// An interface and its bases.
fn lineage<'a>(file: &'a IdlFile, name: &'a str) -> impl Iterator<Item = &'a str> {
    let bases = corba::parts(file).2.interfaces.get(name).into_iter().flat_map(|interface| &interface.bases);
    [name].into_iter().chain(bases.map(String::as_str))
}

fn is_of_service(name: &str) -> bool {
    SERVICE_MODULES.iter().any(|module| name.starts_with(module))
}

fn ids(file: &IdlFile, name: &str) -> Vec<&'static str> {
    let id = |name: &str| match is_of_service(name) {
        true => format!("IDL:omg.org/{}:1.0", name.replace("::", "/")),
        false => corba::parts(file).2.repository_id(name),
    };
    lineage(file, name).map(id).map(intern).collect()
}

/// Each with the interface that declares it.
fn declared<'a>(file: &'a IdlFile, name: &'a str) -> impl Iterator<Item = (&'a str, &'a corba::Operation)> {
    lineage(file, name).filter(|owner| !is_of_service(owner)).flat_map(move |owner| {
        let interface = corba::parts(file).2.interfaces.get(owner);
        interface.into_iter().flat_map(|interface| &interface.operations).map(move |operation| (owner, operation))
    })
}

/// `pushing` is given for a `Pull<I>`, and names its `I`.
fn operations(file: &IdlFile, name: &str, pushing: Option<&str>) -> Result<Vec<Operation>, String> {
    let mut operations: Vec<Operation> = Vec::new();
    for (owner, operation) in declared(file, name) {
        let (name, parameters) = (&*operation.name, &operation.parameters);
        let (name, owner) = match pushing {
            None if operation.result.is_some() || parameters.iter().any(|parameter| parameter.is_output) => {
                return Err(format!("its operation {name} returns something"));
            }
            None => (name, owner),
            Some(pushing) => {
                let event = name.strip_prefix("pull_").or(name.strip_prefix("try_"));
                let event = event.filter(|_| parameters.iter().all(|parameter| parameter.is_output));
                let event =
                    event.ok_or_else(|| format!("its operation {name} is no pull_ or try_ with out parameters"))?;
                (event, declared(file, pushing).find(|(_, it)| it.name == event).map_or(pushing, |(owner, _)| owner))
            }
        };
        if operations.iter().all(|known| known.name != name) {
            let parameters = parameters.iter().map(|it| Ok((it.name.clone(), type_code(file, &it.ty)?)));
            let parameters = parameters.collect::<Result<_, String>>()?;
            operations.push(Operation { name: name.into(), scoped_name: format!("{owner}::{name}"), parameters });
        }
    }
    Ok(operations)
}
