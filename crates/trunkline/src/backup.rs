//! `trunkline backup` and `restore`.

use std::fs::{self, File};
use std::io::{self, BufReader, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;
use trunkline_server::data;
use trunkline_store::{ArchiveReader, LogError, Piece, is_archive};

use crate::failure::Failure;
use crate::manage::{self, Api, Server};
use crate::store::Directory;
use crate::terminal::{self, escaped, size};

const STANDARD_STREAM: &str = "-";

#[derive(clap::Args)]
pub struct BackupArgs {
    /// The archive to write, or - for standard output. An older archive there is replaced
    #[arg(required_unless_present = "output")]
    file: Option<PathBuf>,
    /// The same as FILE
    #[arg(long, short, aliases = ["out", "to"], value_name = "FILE", conflicts_with = "file")]
    output: Option<PathBuf>,
    #[command(flatten)]
    directory: Directory,
    #[command(flatten)]
    server: Server,
}

#[derive(clap::Args)]
pub struct RestoreArgs {
    /// The archive, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    directory: Directory,
}

/// What an archive was found to hold while it was copied.
struct Copied {
    bytes: u64,
    damage: Option<String>,
}

pub fn backup(args: &BackupArgs) -> Result<(), Failure> {
    let file = args.file.as_deref().or(args.output.as_deref()).unwrap_or(Path::new(STANDARD_STREAM));
    let copied = if file != STANDARD_STREAM {
        let copied = replace(file, |out| fetch(args, out))?;
        terminal::say(format_args!("Wrote {}, with {} of data", file.display(), size(copied.bytes)))?;
        copied
    } else if io::stdout().is_terminal() {
        return Err(Failure::new("an archive is not for a terminal").hint("name a file, or pipe it to a program"));
    } else {
        fetch(args, &mut io::stdout().lock())?
    };
    copied.damage.map_or(Ok(()), |damage| Err(damaged("the backup is complete", &damage)))
}

fn damaged(outcome: &str, damage: &str) -> Failure {
    Failure::new(format!("{outcome}, but the journal that it was made from was not whole: {}", escaped(damage)))
        .hint("`trunkline store verify` lists the damage, and `trunkline store salvage` saves what is readable")
}

/// From the data directory if one is named and nobody has it, and otherwise from the running broker.
fn fetch(args: &BackupArgs, out: &mut dyn Write) -> Result<Copied, Failure> {
    let config = (args.directory.is_given() && !args.server.is_given()).then(|| args.directory.config()).transpose()?;
    match config.as_ref().map(data::snapshot_of_stopped) {
        None | Some(Err(LogError::Locked { .. })) => {}
        Some(Err(error)) => return Err(error.into()),
        Some(Ok((snapshot, _lock))) => {
            let (reader, mut writer) = io::pipe().map_err(|error| Failure::new(format!("cannot start: {error}")))?;
            let now_ms = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64);
            let writing = std::thread::spawn(move || snapshot.write_archive(&mut writer, now_ms));
            let copied = copy(reader, "the archive", out);
            return match writing.join() {
                Ok(Err(error)) if error.kind() != io::ErrorKind::BrokenPipe => Err(Failure::new(error.to_string())),
                _ => copied,
            };
        }
    }
    let api = Api::new(&args.server)?;
    if let Some(config) = config {
        let status = api.get("/status")?;
        let served = Path::new(status["data_directory"].as_str().unwrap_or_default());
        if served.canonicalize().ok() != config.data.canonicalize().ok() {
            let cause = format!("{} is in use, and not by the broker at {}", config.data.display(), api.place);
            return Err(Failure::new(cause).hint("give its broker's management API with --url"));
        }
    }
    copy(api.download(hyper::Method::POST, "/backup", &Value::Null)?, &format!("the backup from {}", api.place), out)
}

/// Passes on what is read. An error of the writer is kept, so as not to be taken for the reader's.
struct Tee<'a, R> {
    input: R,
    out: &'a mut dyn Write,
    unwritable: &'a mut Option<io::Error>,
}

impl<R: Read> Read for Tee<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.input.read(buffer)?;
        *self.unwritable = self.out.write_all(&buffer[..bytes]).and_then(|()| self.out.flush()).err();
        if self.unwritable.is_some() { Err(io::ErrorKind::Other.into()) } else { Ok(bytes) }
    }
}

/// Checks every frame on its way.
fn copy(input: impl Read, place: &str, out: &mut dyn Write) -> Result<Copied, Failure> {
    let (bar, mut unwritable) = (terminal::progress("Copying", "{bytes}/{total_bytes}"), None);
    let tee = BufReader::with_capacity(256 << 10, Tee { input, out, unwritable: &mut unwritable });
    let copied = ArchiveReader::open(tee, place).and_then(|mut archive| {
        bar.set_length(archive.total_bytes);
        loop {
            bar.set_position(archive.read_bytes);
            if let Piece::End(damage) = archive.next_piece()? {
                return Ok(Copied { bytes: archive.total_bytes, damage });
            }
        }
    });
    match unwritable {
        Some(error) => Err(Failure::new(format!("cannot write the archive: {error}"))),
        None => copied.map_err(|error| Failure::new(error.to_string()).hint("the broker's log may say more")),
    }
}

/// The file gets its name only once it is whole and synced. It holds password hashes, so only its owner can read it.
fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<Copied, Failure>) -> Result<Copied, Failure> {
    let unwritable = |error: io::Error| Failure::new(format!("cannot write {}: {error}", path.display()));
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    if let Ok(found) = fs::metadata(&path) {
        let mut start = Vec::new();
        let mut read_start = || File::open(&path).and_then(|file| file.take(8).read_to_end(&mut start));
        if !found.is_file() || (read_start().map_err(unwritable)? > 0 && !is_archive(&start)) {
            let cause = format!("{} exists, and is not a backup", path.display());
            return Err(Failure::new(cause).hint("name a new file, or - for standard output"));
        }
    }
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let mut draft = tempfile::Builder::new().prefix(".trunkline-backup-").tempfile_in(folder).map_err(unwritable)?;
    remove_on_signal(draft.path().into());
    let copied = fill(draft.as_file_mut())?;
    draft.as_file().sync_all().map_err(unwritable)?;
    draft.persist(&path).map_err(|error| unwritable(error.error))?;
    File::open(folder).and_then(|folder| folder.sync_all()).map_err(unwritable)?;
    Ok(copied)
}

/// A draft may be as large as the journal, and nobody would find it.
fn remove_on_signal(draft: PathBuf) {
    std::thread::spawn(move || {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(crate::options::interruption());
        if fs::remove_file(draft).is_ok() {
            terminal::note("error: the backup was interrupted");
            std::process::exit(1);
        }
        io::Result::Ok(())
    });
}

pub fn restore(args: &RestoreArgs) -> Result<(), Failure> {
    let (data, place) = (args.directory.config()?.data, args.file.display().to_string());
    let input: Box<dyn Read> = if args.file == Path::new(STANDARD_STREAM) {
        Box::new(io::stdin().lock())
    } else {
        Box::new(File::open(&args.file).map_err(|error| Failure::new(format!("cannot read {place}: {error}")))?)
    };
    let bar = terminal::progress("Restoring", "{bytes}/{total_bytes}");
    let restored = ArchiveReader::open(input, &place).map_err(Into::into).and_then(|mut archive| {
        data::restore(&mut archive, &data, &mut terminal::reporter(&bar)).map(|damage| (archive.created_ms, damage))
    });
    drop(bar);
    let (created_ms, damage) = restored.map_err(|error| match error {
        data::DataError::Log(LogError::Damaged { .. }) => {
            Failure::new(error.to_string()).hint("nothing was restored; copy the archive again, or take an older one")
        }
        error => error.into(),
    })?;
    terminal::say(format_args!("Restored the backup of {} into {}", manage::time(created_ms), data.display()))?;
    damage.map_or(Ok(()), |damage| Err(damaged("the backup is restored", &damage)))
}
