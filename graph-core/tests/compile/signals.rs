use serde::{Deserialize, Serialize};
use stepgraph::Signal;

#[derive(Signal, Serialize, Deserialize)]
#[signal(id = "paid")]
struct UnknownOption;

#[derive(Signal)]
struct WithoutSerde;

#[derive(Serialize, Deserialize)]
struct NoSignal;

fn main() {
    let _ = stepgraph::wait::signal::<NoSignal>();
}
