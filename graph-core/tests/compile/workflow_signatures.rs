use stepgraph::workflow;

#[workflow]
fn not_async(_: u64, _: &stepgraph::Context) -> stepgraph::NodeResult<()> {
    Ok(())
}

#[workflow]
async fn no_context(_: u64) -> stepgraph::NodeResult<()> {
    Ok(())
}

#[workflow]
async fn two_inputs(_: u64, _: u64, _: &stepgraph::Context) -> stepgraph::NodeResult<()> {
    Ok(())
}

#[workflow]
async fn returns_nothing(_: u64, _: &stepgraph::Context) {}

#[workflow(retries = 3)]
async fn unknown_option(_: &stepgraph::Context) -> stepgraph::NodeResult<()> {
    Ok(())
}

#[workflow]
async fn borrowed_input(_: &str, _: &stepgraph::Context) -> stepgraph::NodeResult<()> {
    Ok(())
}

#[workflow]
async fn owned_context(_: u64, _: stepgraph::Context) -> stepgraph::NodeResult<()> {
    Ok(())
}

#[workflow]
async fn generic<T>(_: T, _: &stepgraph::Context) -> stepgraph::NodeResult<()> {
    Ok(())
}

#[workflow(name = "shop/order")]
async fn name_with_a_slash(_: &stepgraph::Context) -> stepgraph::NodeResult<()> {
    Ok(())
}

struct Shop;

impl Shop {
    #[workflow]
    async fn method(&self, _: &stepgraph::Context) -> stepgraph::NodeResult<()> {
        Ok(())
    }
}

fn main() {}
