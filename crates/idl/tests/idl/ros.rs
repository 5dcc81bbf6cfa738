use trunkline_idl::ros::Share;

use crate::{members_of, one_line, tree};

fn members(files: &[(&str, &str)], name: &str) -> String {
    let root = tree(files);
    let ty = Share::new(vec![root.path().into()]).find(name).unwrap();
    assert_eq!(ty.name(), name);
    members_of(&ty)
}

#[test]
fn a_message_has_fields_of_every_kind() {
    let text = "\u{feff}# A comment\r\nint32 LIMIT = 0x10\r\nstring NAME=\"a=b\" # it's\r\n\r\nbool on True\r\nbyte b\r\n\
                char c 65\r\n\tfloat64\tx\t-1.5  # = metres\r\nstring<=4 s \"a#b\"\r\nwstring w\r\nint16[3] fixed [1, 2, 3]\r\n\
                string<=2[<=5] few\r\nEmpty[] many\r\nstd_msgs/Header header";
    assert_eq!(
        members(&[("p/msg/All.msg", text), ("p/msg/Empty.msg", "")], "p::msg::dds_::All_"),
        "@default(TRUE) boolean on; octet b; @default(65) uint8 c; @default(-1.5) double x; @default(\"a#b\") string<4> s; \
         wstring w; short _fixed[3]; sequence<string<2>, 5> few; sequence<::p::msg::dds_::Empty_> many; \
         ::std_msgs::msg::dds_::Header_ header;"
    );
}

#[test]
fn services_and_actions_have_parts() {
    let files =
        [("p/srv/Add.srv", "int64 a\n--- \n"), ("p/action/Go.action", "int8 to\n---\nbool done\n---\nuint8 part")];
    for (name, expected) in [
        ("srv::dds_::Add_Request_", "long long a;"),
        ("srv::dds_::Add_Response_", "@default(0) uint8 structure_needs_at_least_one_member;"),
        ("action::dds_::Go_Result_", "boolean done;"),
        ("action::dds_::Go_SendGoal_Response_", "boolean accepted; ::builtin_interfaces::msg::dds_::Time_ stamp;"),
        ("action::dds_::Go_GetResult_Response_", "int8 status; ::p::action::dds_::Go_Result_ result;"),
        (
            "action::dds_::Go_FeedbackMessage_",
            "::unique_identifier_msgs::msg::dds_::UUID_ goal_id; ::p::action::dds_::Go_Feedback_ feedback;",
        ),
    ] {
        assert_eq!(members(&files, &format!("p::{name}")), expected);
    }
}

#[test]
fn packages_are_found_in_every_layout() {
    for path in [
        "p/msg/A.msg",
        "share/p/msg/A.msg",
        "p/share/p/msg/A.msg",
        "src/repo/p/msg/A.msg",
        "msg/A.msg",
        "msg/sub/A.msg",
    ] {
        let files = [(path, "int8 a"), ("package.xml", "<package><name>p</name></package>")];
        assert_eq!(members(&files, "p::msg::dds_::A_"), "int8 a;", "{path}");
    }
}

#[test]
fn an_idl_file_gives_the_same_type_as_a_msg_file() {
    let inner = ("q/msg/Inner.msg", "uint8 x");
    let idl = "#include \"q/msg/Inner.idl\"\nmodule p { module msg { typedef double double__2[2];
               module A_Constants { const uint8 N = 1; };
               @verbatim (language=\"comment\", text=\"a\" \"\\n\" \"b\")
               struct A { @default (value=\"(1.0, 2.0)\") double__2 v; @default (value=3) int32 n; sequence<q::msg::Inner> all; }; }; };";
    let [from_idl, from_msg] =
        [("p/msg/A.idl", idl), ("p/msg/A.msg", "float64[2] v [1.0, 2.0]\nint32 n 3\nq/Inner[] all")]
            .map(|file| one_line(&Share::new(vec![tree(&[file, inner]).path().into()]).find("p/msg/A").unwrap()));
    assert_eq!(from_idl, from_msg);
}

#[test]
fn faults_are_named() {
    for (text, name, expected) in [
        ("", "Plain", "not a ROS 2 type's name"),
        ("", "p::msg::dds_::../A_", "not a ROS 2 type's name"),
        ("", "p/B", "add the directory that holds p"),
        ("", "p/srv/A", "such as _Request"),
        ("int8 a\n  q/B b", "p/A", "A.msg:2:3: cannot find q/msg/B.msg"),
        ("int8", "p/A", "a type and then a name"),
        ("int8[x] a", "p/A", "`int8[x]` is not a type"),
        ("int8 a 300", "p/A", "`300` does not fit"),
        ("int8 a\nint8 a", "p/A", "declared twice"),
        ("int8 a\n---", "p/A", "belongs in a .srv"),
        ("A a", "p/A", "contains itself"),
    ] {
        let root = tree(&[("p/msg/A.msg", text)]);
        let error = Share::new(vec![root.path().into()]).find(name).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}
