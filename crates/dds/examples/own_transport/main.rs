//! Two participants that use no network, only the transport in `directory.rs`.

mod directory;

use std::error::Error;
use std::time::Duration;

use trunkline_dds::{DdsType, Entity, Participant};

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(DdsType)]
struct Greeting {
    text: String,
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::temp_dir().join("trunkline-own-transport");
    let join = || -> Result<Participant, Box<dyn Error>> {
        let transport = directory::Directory::join(&path)?;
        Ok(Participant::builder(0).udp(false).shared_memory(false).transport(transport).build()?)
    };
    let (from, to) = (join()?, join()?);
    let reader = to.create_reader(&to.create_topic::<Greeting>("Greetings")?)?;
    let writer = from.create_writer(&from.create_topic("Greetings")?)?;
    writer.wait_for_readers(1, PATIENCE)?;
    writer.write(&Greeting { text: "hello".into() })?;
    if let Some(greeting) = reader.recv(PATIENCE)?.data() {
        println!("{} came by {}", greeting.text, from.transport_to(to.guid()).unwrap_or("nothing"));
    }
    Ok(())
}
