//! QoS objects, and the profiles that fill them.

use std::ffi::c_char;

use trunkline_dds::qos::overlay::Overlay;
use trunkline_dds::qos::{Profiles, Target};

use crate::arguments::{Array, Out, Room, Text};
use crate::failure::{Code, Failure, Outcome, bad, call};
use crate::handles::{Entry, Handle, NONE, create_root, get};
use crate::objects::{self, Object};
use crate::settings::Settings;

pub fn with_settings<T>(qos: Handle, body: impl FnOnce(&mut Settings) -> Outcome<T>) -> Outcome<T> {
    let entry = get(qos)?;
    let Object::Qos(settings) = &entry.object else { return Err(entry.is_not("a QoS")) };
    body(&mut settings.lock())
}

pub fn settings(qos: Handle) -> Outcome<Settings> {
    if qos == NONE { Ok(Settings::default()) } else { with_settings(qos, |settings| Ok(settings.clone())) }
}

pub fn policies(qos: Handle) -> Outcome<Overlay> {
    Ok(settings(qos)?.policies)
}

pub fn replace(qos: Handle, policies: Overlay) -> Outcome {
    with_settings(qos, |settings| {
        *settings = Settings::of(policies);
        Ok(())
    })
}

fn absent(setting: i32) -> Failure {
    Code::NoData.because(format_args!("the QoS holds no such value of setting {setting}"))
}

#[unsafe(no_mangle)]
extern "C" fn tl_create_qos(out: Out<'_, Handle>) -> Code {
    create_root(out, || Ok(Object::Qos(Box::default())))
}

#[unsafe(no_mangle)]
extern "C" fn tl_qos_set(qos: Handle, setting: i32, value: i64) -> Code {
    call(|| with_settings(qos, |settings| settings.set_number(setting, value)))
}

#[unsafe(no_mangle)]
extern "C" fn tl_qos_set_bytes(qos: Handle, setting: i32, bytes: Array<u8>, size: usize) -> Code {
    call(|| {
        let bytes = bytes.get(size, "the bytes")?.to_vec();
        with_settings(qos, |settings| settings.bytes(setting).map(|place| *place = Some(bytes)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_qos_set_texts(qos: Handle, setting: i32, texts: Array<Text>, count: usize) -> Code {
    call(|| {
        let texts = texts.texts(count, "the texts")?.into_iter().map(String::from).collect();
        with_settings(qos, |settings| settings.texts(setting).map(|place| *place = Some(texts)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_qos_get(qos: Handle, setting: i32, out: Out<'_, i64>) -> Code {
    call(|| out.fill(0, || with_settings(qos, |settings| settings.number(setting)?.ok_or_else(|| absent(setting)))))
}

#[unsafe(no_mangle)]
extern "C" fn tl_qos_get_bytes(
    qos: Handle,
    setting: i32,
    room: Room<u8>,
    capacity: usize,
    size: Out<'_, usize>,
) -> Code {
    let copy = |all: &mut Settings| room.copy(capacity, all.bytes(setting)?.as_ref().ok_or_else(|| absent(setting))?);
    call(|| size.fill(0, || with_settings(qos, copy)))
}

#[unsafe(no_mangle)]
extern "C" fn tl_qos_get_text(qos: Handle, setting: i32, index: usize, out: Out<'_, *mut c_char>) -> Code {
    let find =
        |all: &mut Settings| all.texts(setting)?.iter().flatten().nth(index).cloned().ok_or_else(|| absent(setting));
    call(|| out.give(|| with_settings(qos, find)))
}

impl Entry {
    fn profiles(&self) -> Outcome<&Profiles> {
        if let Object::Profiles(profiles) = &self.object { Ok(profiles) } else { Err(self.is_not("a set of profiles")) }
    }
}

#[unsafe(no_mangle)]
extern "C" fn tl_load_profiles(paths: Array<Text>, count: usize, out: Out<'_, Handle>) -> Code {
    create_root(out, || Ok(Object::Profiles(Profiles::load_all(paths.texts(count, "the paths")?)?)))
}

#[unsafe(no_mangle)]
extern "C" fn tl_get_profile_warning(profiles: Handle, index: usize, out: Out<'_, *mut c_char>) -> Code {
    let find = || Ok(get(profiles)?.profiles()?.warnings().get(index).cloned());
    call(|| {
        out.give(|| find().and_then(|found| found.ok_or_else(|| Code::NoData.because("there are no more warnings"))))
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_qos_from_profile(profiles: Handle, name: Text, kind: i32, topic: Text, qos: Handle) -> Code {
    call(|| {
        let (entry, topic) = (get(profiles)?, topic.optional("the topic's name")?.unwrap_or_default());
        let profile = match name.optional("the profile's name")? {
            Some(name) => entry.profiles()?.get(name)?,
            None => entry.profiles()?.default_profile().ok_or_else(|| bad("no profile is the default: name one"))?,
        };
        let targets: &[Target] = match kind {
            objects::PARTICIPANT => &[Target::Participant],
            objects::TOPIC => &[Target::Topic],
            objects::PUBLISHER => &[Target::Publisher],
            objects::SUBSCRIBER => &[Target::Subscriber],
            objects::WRITER => &[Target::Publisher, Target::Writer],
            objects::READER => &[Target::Subscriber, Target::Reader],
            _ => return Err(bad(format_args!("{kind} is not a kind of entity"))),
        };
        with_settings(qos, |settings| {
            targets.iter().for_each(|&target| settings.policies.cover_with(&profile.overlay(target, topic)));
            Ok(())
        })
    })
}
