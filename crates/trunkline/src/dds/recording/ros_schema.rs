//! A type as a ROS 2 bag defines it: the message's own fields, and then each message that it needs under a heading.

use trunkline_types::{DynamicType, Extensibility, Kind, Primitive, Type, TypeId, TypeSet};

pub const ENCODING: &str = "ros2msg";

/// The name, such as `std_msgs/msg/String`, and the text. `None` for a type that no `.msg` file can have made.
pub fn of(ty: &DynamicType) -> Option<(String, String)> {
    let (set, mut messages, mut text) = (&**ty.set(), vec![ty.root()], String::new());
    let mut done = 0;
    while let Some(&id) = messages.get(done) {
        let Kind::Struct(message) = &set.get(id).kind else { return None };
        if message.extensibility != Extensibility::Final || message.base.is_some() {
            return None;
        }
        if done > 0 {
            text += &format!("{}\nMSG: {}\n", "=".repeat(80), name_of(set, id)?);
        }
        for member in &message.members {
            if member.key || member.optional {
                return None;
            }
            text += &format!("{} {}\n", field_type(set, &member.ty, &mut messages)?, member.name);
        }
        done += 1;
    }
    Some((name_of(set, ty.root())?.replace('/', "/msg/"), text))
}

/// `pkg/Name`, for `pkg::msg::dds_::Name_`.
fn name_of(set: &TypeSet, id: TypeId) -> Option<String> {
    let (package, name) = set.get(id).name.strip_suffix('_')?.split_once("::msg::dds_::")?;
    (!package.contains(':') && !name.contains(':')).then(|| format!("{package}/{name}"))
}

fn field_type(set: &TypeSet, ty: &Type, messages: &mut Vec<TypeId>) -> Option<String> {
    let (element, suffix) = match set.resolve(ty) {
        Type::Sequence { element, bound } => (set.resolve(element), format!("[{}]", at_most(*bound))),
        Type::Array { element, dimensions } if dimensions.len() == 1 => {
            (set.resolve(element), format!("[{}]", dimensions[0]))
        }
        single => (single, String::new()),
    };
    let element = match element {
        Type::Primitive(primitive) => primitive_name(*primitive)?.to_owned(),
        Type::String { bound } => format!("string{}", at_most(*bound)),
        Type::WString { bound } => format!("wstring{}", at_most(*bound)),
        Type::Named(id) => {
            if !messages.contains(id) {
                messages.push(*id);
            }
            name_of(set, *id)?
        }
        _ => return None,
    };
    Some(element + &suffix)
}

fn at_most(bound: Option<u32>) -> String {
    bound.map(|bound| format!("<={bound}")).unwrap_or_default()
}

fn primitive_name(primitive: Primitive) -> Option<&'static str> {
    Some(match primitive {
        Primitive::Boolean => "bool",
        Primitive::Byte => "byte",
        Primitive::Int8 => "int8",
        Primitive::UInt8 => "uint8",
        Primitive::Int16 => "int16",
        Primitive::UInt16 => "uint16",
        Primitive::Int32 => "int32",
        Primitive::UInt32 => "uint32",
        Primitive::Int64 => "int64",
        Primitive::UInt64 => "uint64",
        Primitive::Float32 => "float32",
        Primitive::Float64 => "float64",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use trunkline_idl::Loader;
    use trunkline_idl::ros::from_bag;

    use super::*;

    #[test]
    fn a_definition_comes_back_as_it_was_read() {
        let rule = "=".repeat(80);
        let text = format!(
            "b/Inner[] many\nb/Inner one\nstring<=8[<=3] names\nfloat64[9] matrix\nbyte raw\nwstring wide\n\
             {rule}\nMSG: b/Inner\nc/Leaf[2] leaves\n{rule}\nMSG: c/Leaf\nint8 small\n"
        );
        assert_eq!(of(&from_bag("a/msg/Outer", &text).unwrap()), Some(("a/msg/Outer".into(), text)));
    }

    #[test]
    fn what_ros_cannot_define_has_no_definition() {
        let of_members = |members: &str| {
            let idl = format!("module a {{ module msg {{ module dds_ {{ @final struct T_ {{ {members} }}; }}; }}; }};");
            of(&Loader::new().parse("test", &idl).unwrap().find("a::msg::dds_::T_").unwrap())
        };
        assert_eq!(of_members("long n;"), Some(("a/msg/T".into(), "int32 n\n".into())));
        for members in ["@key long n;", "@optional long n;", "long n[2][2];", "map<long, long> n;", "char n;"] {
            assert_eq!(of_members(members), None, "{members}");
        }
    }
}
