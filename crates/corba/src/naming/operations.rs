//! The operations of `NamingContextExt`.

use trunkline_access::Principal;
use trunkline_giop::{Encode, Fault, Ior, Writer, escape};

use super::directory::{Binding, Directory, ROOT};
use super::name::{self, Component};
use super::{COMPONENT_BYTES_MAX, COMPONENTS_MAX, Key, Naming, require_write};
use crate::orb::{Done, Exception, Request, Service, UserException};

const NOT_FOUND: &str = "IDL:omg.org/CosNaming/NamingContext/NotFound:1.0";
const CANNOT_PROCEED: &str = "IDL:omg.org/CosNaming/NamingContext/CannotProceed:1.0";
const INVALID_NAME: &str = "IDL:omg.org/CosNaming/NamingContext/InvalidName:1.0";
const ALREADY_BOUND: &str = "IDL:omg.org/CosNaming/NamingContext/AlreadyBound:1.0";
const NOT_EMPTY: &str = "IDL:omg.org/CosNaming/NamingContext/NotEmpty:1.0";
const INVALID_ADDRESS: &str = "IDL:omg.org/CosNaming/NamingContextExt/InvalidAddress:1.0";

/// `NotFoundReason`.
#[derive(Clone, Copy)]
enum Why {
    MissingNode,
    NotContext,
    NotObject,
}

fn not_found(why: Why, rest: &[Component]) -> Exception {
    Exception::user_with(NOT_FOUND, (why as u32, rest.to_vec()))
}

fn checked(name: Option<Vec<Component>>) -> Result<Vec<Component>, Exception> {
    let fits = |component: &Component| component.id.len() + component.kind.len() <= COMPONENT_BYTES_MAX;
    let name = name.filter(|name| (1..=COMPONENTS_MAX).contains(&name.len()) && name.iter().all(fits));
    name.ok_or_else(|| Exception::user(INVALID_NAME))
}

/// An operation on a name.
struct Errand {
    operation: &'static str,
    name: Vec<Component>,
    object: Option<Ior>,
}

impl Encode for Errand {
    fn encode(&self, w: &mut Writer) {
        w.write(&self.name);
        self.object.iter().for_each(|object| object.encode(w));
    }
}

/// Where the last component of a name belongs.
enum Parent {
    Own(u64),
    /// A context of another server, and how many components led there.
    Foreign(Ior, usize),
}

impl Naming {
    pub(super) fn invoke_context(
        &self,
        context: u64,
        principal: &Principal,
        request: &mut Request<'_>,
    ) -> Result<Done, Exception> {
        const ON_NAMES: [&str; 7] =
            ["resolve", "unbind", "bind_new_context", "bind", "rebind", "bind_context", "rebind_context"];
        self.state.lock().directory.context(context)?;
        let errand = match request.operation {
            "list" => return self.list(context, principal, request),
            "new_context" | "destroy" => return self.create_or_destroy(context, principal, request),
            "to_string" => return checked(Some(request.read()?)).and_then(|it| request.reply(&name::to_string(&it))),
            "to_name" => return checked(name::parse(&request.arguments.str()?)).and_then(|it| request.reply(&it)),
            "to_url" => return to_url(request),
            "resolve_str" => {
                Errand { operation: "resolve", name: checked(name::parse(&request.arguments.str()?))?, object: None }
            }
            other => {
                let index = ON_NAMES.iter().position(|it| *it == other).ok_or_else(|| request.unknown_operation())?;
                let name = checked(Some(request.read()?))?;
                Errand { operation: ON_NAMES[index], name, object: (index >= 3).then(|| request.read()).transpose()? }
            }
        };
        if errand.operation != "resolve" {
            require_write(principal)?;
        }
        self.run(context, errand, request)
    }

    fn create_or_destroy(
        &self,
        context: u64,
        principal: &Principal,
        request: &mut Request<'_>,
    ) -> Result<Done, Exception> {
        require_write(principal)?;
        let mut state = self.state.lock();
        let result = match request.operation {
            "new_context" => Some(Key::Context(state.directory.create()?).reference(&self.orb)),
            _ if !state.directory.context(context)?.is_empty() => return Err(Exception::user(NOT_EMPTY)),
            _ if context == ROOT => return Err(Fault::NoPermission.because("the root context stays").into()),
            _ => state.directory.destroy(context).map(|()| None)?,
        };
        self.reply_once_synced(&mut state, request, result)
    }

    fn parent(&self, directory: &Directory, mut context: u64, name: &[Component]) -> Result<Parent, Exception> {
        for (index, component) in name[..name.len() - 1].iter().enumerate() {
            let binding = directory.context(context)?.get(component);
            let binding = binding.ok_or_else(|| not_found(Why::MissingNode, &name[index..]))?;
            match self.orb.own_key(&binding.object).map(|key| Key::read(&key)) {
                None if binding.is_context => return Ok(Parent::Foreign(binding.object.clone(), index + 1)),
                Some(Some(Key::Context(next))) if binding.is_context => context = next,
                _ => return Err(not_found(Why::NotContext, &name[index..])),
            }
        }
        Ok(Parent::Own(context))
    }

    /// A channel or a factory, whatever kind it is asked for with. The string `a.b` has become the id `a` and the kind
    /// `b` on its way here.
    fn built_in(&self, Component { id, kind }: &Component) -> Option<Ior> {
        (!kind.is_empty()).then(|| self.find(&format!("{id}.{kind}"))).flatten().or_else(|| self.find(id))
    }

    fn run(&self, start: u64, mut errand: Errand, request: &mut Request<'_>) -> Result<Done, Exception> {
        let mut state = self.state.lock();
        let context = match self.parent(&state.directory, start, &errand.name)? {
            Parent::Own(context) => context,
            Parent::Foreign(context, used) => {
                errand.name.drain(..used);
                return self.pass_on(context, errand, request);
            }
        };
        let rest = &errand.name[errand.name.len() - 1..];
        let (last, existing) = (&rest[0], state.directory.context(context)?.get(&rest[0]).cloned());
        let is_context = errand.operation.ends_with("_context");
        let object = match (errand.operation, existing) {
            ("resolve", existing) => {
                drop(state);
                let built_in = || (context == ROOT).then(|| self.built_in(last)).flatten();
                let found = existing.map(|binding| binding.object).or_else(built_in);
                return request.reply(&found.ok_or_else(|| not_found(Why::MissingNode, rest))?);
            }
            ("unbind", None) => return Err(not_found(Why::MissingNode, rest)),
            ("bind" | "bind_context" | "bind_new_context", Some(_)) => return Err(Exception::user(ALREADY_BOUND)),
            ("rebind" | "rebind_context", Some(old)) if old.is_context != is_context => {
                return Err(not_found(if is_context { Why::NotContext } else { Why::NotObject }, rest));
            }
            ("bind_new_context", None) => Some(Key::Context(state.directory.create()?).reference(&self.orb)),
            _ if is_context && errand.object.as_ref().is_some_and(Ior::is_nil) => {
                return Err(Fault::BadParam.because("a nil context cannot be bound").into());
            }
            _ => errand.object,
        };
        let result = object.clone().filter(|_| errand.operation == "bind_new_context");
        state.directory.set(context, last, object.map(|object| Binding { is_context, object }))?;
        self.reply_once_synced(&mut state, request, result)
    }

    fn pass_on(&self, context: Ior, errand: Errand, request: &mut Request<'_>) -> Result<Done, Exception> {
        let stuck = Exception::user_with(CANNOT_PROCEED, (context.clone(), errand.name.clone()));
        // Only requests that await a reply are counted, and so limited.
        let Some(mut link) = self.orb.link(&context).ok().filter(|_| request.expects_reply()) else {
            return Err(stuck);
        };
        let (done, responder) = request.defer();
        tokio::spawn(async move {
            match link.call(errand.operation, &errand).await {
                Ok(_) if !matches!(errand.operation, "resolve" | "bind_new_context") => _ = responder.reply(&()),
                Ok(reply) => match reply.read::<Ior>() {
                    Ok(object) => _ = responder.reply(&object),
                    Err(_) => responder.raise(stuck),
                },
                Err(Exception::User(raised)) => responder.raise(relayed(&raised).unwrap_or(stuck)),
                Err(Exception::System(_)) => responder.raise(stuck),
            }
        });
        Ok(done)
    }
}

/// What another server has raised, as this one raises it.
fn relayed(raised: &UserException) -> Option<Exception> {
    let mut members = raised.received.as_ref()?.reader();
    Some(match &*members.name().ok()? {
        NOT_FOUND => Exception::user_with(NOT_FOUND, members.read::<(u32, Vec<Component>)>().ok()?),
        CANNOT_PROCEED => Exception::user_with(CANNOT_PROCEED, members.read::<(Ior, Vec<Component>)>().ok()?),
        INVALID_NAME => Exception::user(INVALID_NAME),
        ALREADY_BOUND => Exception::user(ALREADY_BOUND),
        _ => return None,
    })
}

fn to_url(request: &mut Request<'_>) -> Result<Done, Exception> {
    let (address, name): (String, String) = request.read()?;
    if !address.starts_with("rir:") && format!("corbaloc:{address}").parse::<Ior>().is_err() {
        return Err(Exception::user(INVALID_ADDRESS));
    } else if name.is_empty() {
        return request.reply(&format!("corbaname:{address}"));
    }
    checked(name::parse(&name))?;
    request.reply(&format!("corbaname:{address}#{}", escape(name.as_bytes())))
}
