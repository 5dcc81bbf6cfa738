//! Names the library by the version of its ABI, which is the one that CMakeLists.txt installs it under.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libtrunkline_c.so.1");
    }
}
