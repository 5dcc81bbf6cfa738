//! The C name of each IDL name: its scopes joined by underscores, and clear of what C and C++ keep for themselves.

use std::collections::HashSet;

use crate::rust::ascii;

const KEYWORDS: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t \
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue \
    contract_assert decltype default delete do double dynamic_cast else enum explicit export extern false float for \
    friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private \
    protected public register reinterpret_cast requires restrict return short signed sizeof static static_assert \
    static_cast struct switch template this thread_local throw true try typedef typeid typename typeof typeof_unqual \
    union unsigned using virtual void volatile wchar_t while xor xor_eq";
/// Of compilers and the usual headers, and the types that generated code uses.
const MACROS: &str = "NULL EOF BUFSIZ errno stdin stdout stderr linux unix i386 complex imaginary noreturn NAN \
    INFINITY HUGE HUGE_VAL NDEBUG EXIT_SUCCESS EXIT_FAILURE SEEK_SET SEEK_CUR SEEK_END CHAR_BIT BIG_ENDIAN \
    LITTLE_ENDIAN BYTE_ORDER size_t ptrdiff_t max_align_t nullptr_t CLOCKS_PER_SEC CLOCK_MONOTONIC CLOCK_REALTIME \
    FILENAME_MAX FOPEN_MAX TMP_MAX TIME_UTC M_E M_PI M_PI_2 M_PI_4 M_SQRT2 F_OK R_OK W_OK X_OK O_APPEND O_CREAT \
    O_RDONLY O_RDWR O_WRONLY h_errno s6_addr sa_handler sa_sigaction si_addr si_pid si_status si_uid si_value \
    st_atime st_ctime st_mtime";
/// What follows the `E` of an error's macro, and the `SIG` of a signal's.
const ERRORS: &str = "2BIG ACCES ADDRINUSE ADDRNOTAVAIL AFNOSUPPORT AGAIN ALREADY BADF BADMSG BUSY CANCELED CHILD \
    CONNABORTED CONNREFUSED CONNRESET DEADLK DESTADDRREQ DOM DQUOT EXIST FAULT FBIG HOSTDOWN HOSTUNREACH IDRM ILSEQ \
    INPROGRESS INTR INVAL IO ISCONN ISDIR LOOP MFILE MLINK MSGSIZE MULTIHOP NAMETOOLONG NETDOWN NETRESET NETUNREACH \
    NFILE NOBUFS NODATA NODEV NOENT NOEXEC NOLCK NOLINK NOMEM NOMSG NOPROTOOPT NOSPC NOSR NOSTR NOSYS NOTCONN NOTDIR \
    NOTEMPTY NOTRECOVERABLE NOTSOCK NOTSUP NOTTY NXIO OPNOTSUPP OVERFLOW OWNERDEAD PERM PIPE PROTO PROTONOSUPPORT \
    PROTOTYPE RANGE REMOTE RESTART ROFS SHUTDOWN SPIPE SRCH STALE TIME TIMEDOUT TXTBSY WOULDBLOCK XDEV";
const SIGNALS: &str = "ABRT ALRM BUS CHLD CONT FPE HUP ILL INT IO KILL PIPE POLL PROF PWR QUIT SEGV STOP SYS TERM TRAP \
    TSTP TTIN TTOU URG USR1 USR2 VTALRM WINCH XCPU XFSZ _DFL _ERR _IGN";
const LIMITS: &str = "INT UINT SIZE PTRDIFF SIG_ATOMIC WCHAR WINT LONG ULONG LLONG ULLONG SHRT USHRT CHAR UCHAR SCHAR \
    FLT DBL RAND PATH NAME";
/// Taken only outside a struct: by the C library, or by the members of sequences and maps.
const GLOBALS: &str = "buffer length key value std main FILE abort abs access alarm assert calloc clock clock_t close cos div exit exp floor \
    free index link log malloc memcpy memset offsetof open pause pipe pow printf puts raise rand random read remove \
    rename round select signal sin sleep sqrt stat string strlen sync system tan time time_t timespec timeval tm uint \
    ulong ushort wait write wstring y0 y1 accept acos asin atan bind ceil connect dup erf flock fork gamma getline j0 \
    j1 kill listen nice poll recv send shutdown socket strcmp strcpy times trunc truncate unlink clockid_t dev_t gid_t \
    id_t key_t mode_t off_t pid_t pthread_t sigset_t ssize_t stack_t timer_t uid_t va_list";

fn listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|word| word == name)
}

fn is_reserved(name: &str) -> bool {
    let is_integer_type = name.ends_with("_t") && name.trim_start_matches('u').starts_with("int");
    let limited = name.strip_suffix("_MAX").or(name.strip_suffix("_MIN")).or(name.strip_suffix("_WIDTH"));
    let family = limited.map(|stem| stem.trim_end_matches(char::is_numeric).trim_end_matches("_LEAST"));
    let family = family.map(|stem| stem.trim_end_matches("_FAST").trim_end_matches("MAX").trim_end_matches("PTR"));
    let is_code = [("E", ERRORS), ("SIG", SIGNALS)]
        .iter()
        .any(|(start, list)| name.strip_prefix(start).is_some_and(|rest| listed(list, rest)));
    is_code
        || listed(KEYWORDS, name)
        || listed(MACROS, name)
        || is_integer_type
        || family.is_some_and(|stem| listed(LIMITS, stem))
}

/// The names taken in a file, or in one struct.
#[derive(Default)]
pub struct Namespace(pub HashSet<String>);

impl Namespace {
    /// `wanted`, with underscores after it until it is free.
    pub fn take_own(&mut self, mut wanted: String) -> String {
        while is_reserved(&wanted) || !self.0.insert(wanted.clone()) {
            wanted.push('_');
        }
        wanted
    }

    pub fn take_member(&mut self, name: &str) -> String {
        let name = ascii(name);
        let is_ours = ["_", "tl_", "TL_"].iter().any(|prefix| name.starts_with(prefix));
        self.take_own(if is_ours { format!("x{name}") } else { name })
    }

    pub fn take_global(&mut self, scoped: &str) -> String {
        let name = scoped.replace("::", "_");
        self.take_member(&if listed(GLOBALS, &name) { name + "_" } else { name })
    }
}
