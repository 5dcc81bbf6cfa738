//! Names, and their notation as strings (Naming Service 1.3, 2.4).

use trunkline_giop::cdr_struct;

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Component {
    pub id: String,
    pub kind: String,
}

cdr_struct!(Component { id, kind });

pub(super) fn to_string(name: &[Component]) -> String {
    let escape = |text: &str| text.replace('\\', "\\\\").replace('/', "\\/").replace('.', "\\.");
    let component = |Component { id, kind }: &Component| match kind.is_empty() && !id.is_empty() {
        true => escape(id),
        false => format!("{}.{}", escape(id), escape(kind)),
    };
    name.iter().map(component).collect::<Vec<_>>().join("/")
}

pub(super) fn parse(text: &str) -> Option<Vec<Component>> {
    let (mut name, mut component, mut has_dot) = (Vec::new(), Component::default(), false);
    let mut characters = text.chars();
    loop {
        let literal = match characters.next() {
            end @ (None | Some('/')) => {
                // Only `.` has neither part, and no component ends in a dot.
                if component.kind.is_empty() && has_dot != component.id.is_empty() || name.len() > super::COMPONENTS_MAX
                {
                    return None;
                }
                name.push(std::mem::take(&mut component));
                has_dot = false;
                if end.is_none() {
                    return Some(name);
                }
                continue;
            }
            Some('.') if has_dot => return None,
            Some('.') => {
                has_dot = true;
                continue;
            }
            Some('\\') => characters.next().filter(|escaped| "\\/.".contains(*escaped))?,
            Some(other) => other,
        };
        if has_dot { &mut component.kind } else { &mut component.id }.push(literal);
    }
}
