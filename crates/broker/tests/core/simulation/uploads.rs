//! A body that an application sends over several of its turns, or gives up on.

use trunkline_broker::{Client, Upload};

use super::actor::Stage;
use super::application::Application;
use super::model::Violation;
use crate::harness::{Spec, behead};

pub struct Uploading {
    spec: Spec,
    upload: Box<Upload>,
    unsent: Vec<u8>,
}

impl Uploading {
    /// Starts one, or sends its next piece. Gives it up to the caller once it is all there.
    pub fn advance(
        slot: &mut Option<Self>,
        client: &mut Client,
        application: &mut Application,
        stage: &mut Stage<'_>,
    ) -> Result<Option<(Spec, Box<Upload>)>, Violation> {
        let mut going = match slot.take().filter(|_| stage.rng.u8(..8) > 0) {
            Some(going) => going,
            None => {
                let spec = Spec { size_bytes: stage.rng.usize(..12_000), ..application.compose(stage) };
                let Some(upload) = stage.excuse(client.begin_upload(&spec.destination, u64::MAX))? else {
                    return Ok(None);
                };
                Self { unsent: behead(&spec.message()).1, spec, upload }
            }
        };
        let piece: Vec<_> = going.unsent.drain(..stage.rng.usize(..12_000).min(going.unsent.len())).collect();
        if stage.excuse(client.extend_upload(&mut going.upload, &piece))?.is_none() {
            return Ok(None);
        } else if going.unsent.is_empty() {
            return Ok(Some((going.spec, going.upload)));
        }
        *slot = Some(going);
        Ok(None)
    }
}
