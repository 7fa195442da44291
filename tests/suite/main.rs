//! Tests of the built program, as users run it. One binary, since linking is most of the cost.
//!
//! A test that needs `../shared` or an outside program is `#[ignore]`d. `.ci/run` runs those too.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::print_stderr)]

mod action;
mod addons;
mod base;
mod cases;
mod charts;
mod clusters;
mod config;
mod control_plane;
mod deployers;
mod differential;
mod docs;
mod fix;
mod gate;
mod generated;
mod input;
mod inventories;
mod layers;
mod model;
mod mutations;
mod one_screen;
mod output;
mod plan;
mod recorded;
mod rehearsal;
mod releases;
mod remedies;
mod render;
mod roles;
mod rules;
mod safe_fix;
mod scripts;
mod secrets;
mod shared;
mod sources;
mod support;
mod templates;
