//! What bounds the time, memory and stack that a file can take. Past a limit, loading fails with an error that names it.

/// The largest public files are under 2 MB.
pub const FILE_BYTES_MAX: u64 = 32 << 20;
/// Tokens read from files or made by macros. A long token counts once for each [`TOKEN_BYTES`].
pub const TOKENS_MAX: usize = 4_000_000;
pub const TOKEN_BYTES: usize = 32;
pub const INCLUDE_DEPTH_MAX: usize = 64;
/// Modules, types, parentheses, macro arguments and bases inside each other. It fits a thread's 2 MB of stack.
pub const NESTING_MAX: usize = 64;
/// The parts of a typedef once the typedefs that it uses are written out.
pub const ALIAS_PARTS_MAX: usize = 256;
pub const NAME_BYTES_MAX: usize = 1024;
/// CDR counts in 32 bits.
pub const ARRAY_ELEMENTS_MAX: u64 = u32::MAX as u64;
/// Later warnings are dropped, and the last one says so.
pub const WARNINGS_MAX: usize = 200;
/// How deep a search goes below a directory that the user named, and how many entries it looks at.
pub const SEARCH_DEPTH_MAX: usize = 16;
pub const SEARCH_ENTRIES_MAX: usize = 1_000_000;
