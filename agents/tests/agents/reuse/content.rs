//! Documents and images, and serving a need outside the nodes.

use parking_lot::Mutex;
use stepgraph::{Context, Workflow, async_trait};
use stepgraph_agents::reuse::{ByContent, Content, ContentReader};

use super::rig::*;

#[derive(Clone, Default)]
struct Measure(Arc<Mutex<String>>);

#[async_trait]
impl ContentReader for Measure {
    type Output = usize;

    async fn read(&self, content: &Content, _: &Context) -> Result<usize> {
        Ok(content.bytes().len())
    }

    fn version(&self) -> String {
        self.0.lock().clone()
    }
}

#[tokio::test]
async fn a_file_is_read_once_for_its_content_and_version_and_never_shared() -> Result {
    let store = MemoryCheckpointer::new().store();
    let shared = store.clone();
    let read_all = Workflow::new("read", move |(): (), ctx| {
        let reader = Measure::default();
        let reuse = Reuse::new(ByContent::new(reader.clone())).share(shared.clone());
        async move {
            let files: [(&[u8], &str); 5] = [
                (b"\x89PNG", "1"),
                (b"\x89PNG", "1"),
                (b"\x89PNg", "1"),
                (b"", "1"),
                (b"\x89PNG", "2"),
            ];
            let mut held = Vec::new();
            let mut actions = Vec::new();
            for (call, (bytes, version)) in files.into_iter().enumerate() {
                *reader.0.lock() = version.into();
                let ctx = ctx.scope(("file", call));
                let served = reuse.serve(Content::new(bytes), held.clone(), &ctx).await?;
                assert_eq!(served.evidence.found, Ok(bytes.len()));
                actions.push(served.decision.action == Action::Reused);
                held.push(served.evidence);
            }
            Ok(actions)
        }
    })?;
    let reused = read_all.run(()).await?.state().output();
    assert_eq!(reused, Some(vec![false, true, false, false, false]));
    assert!(store.search(&[]).await?.is_empty());
    Ok(())
}

#[tokio::test]
async fn serving_a_single_need_shares_too() -> Result {
    let store = MemoryCheckpointer::new().store();
    let serve = Workflow::new("serve", move |(): (), ctx| {
        let reuse = Reuse::new(Carriers::default()).share(store.clone());
        async move {
            let need = serde_json::from_str(r#"{"to": "Oslo", "kilos": 2.0}"#)?;
            let served = reuse.serve(need, Vec::new(), &ctx).await?;
            Ok((served.decision.reason, served.obsolete.len()))
        }
    })?;
    for reason in [Reason::NoEvidence, Reason::Shared] {
        assert_eq!(serve.run(()).await?.state().output(), Some((reason, 0)));
    }
    Ok(())
}
