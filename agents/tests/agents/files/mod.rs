//! `Files` and `Skills`, driven through an agent whose model makes the calls that it is told to.

#[cfg(unix)]
mod confinement;
mod crashes;
mod rig;
mod skills;
mod tools;
