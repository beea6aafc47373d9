//! The process that is killed: the example's engine, and the customers who give it work.

use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context as _, Result};
use futures_util::future::try_join_all;
use serde_json::json;
use stepgraph::wait::Reason;
use stepgraph::{
    Archive, Control, Engine, ManualClock, Phase, Query, SledCheckpointer, Status, Thread,
    Workflow, WorkflowState,
};
use tokio::sync::watch;

use super::example::{self, Approve, Cart, DAY, Paid, Withdrawn};
use super::fate::{Action, Fate, LARGE, thread_id};
use super::notes::Notes;

pub(super) const DATABASE: &str = "shop.db";

/// The process prints this line first if the one before it was killed in the middle of a run.
pub(super) const FOUND_CUT_OFF_RUN: &str = "found a run that was cut off";

/// A process that was told to recover first prints this line when it has.
pub(super) const HAS_RECOVERED: &str = "has done all that was due";

/// This many orders are placed at once. Then four days pass.
const BATCH: u64 = 12;

/// An order that makes no progress for this long is stuck.
const PATIENCE: Duration = Duration::from_secs(60);

type OrderState = WorkflowState<Cart, String>;

struct Customers {
    engine: Engine,
    orders: Workflow<Cart, String>,
    clock: ManualClock,
    notes: Notes,
    /// Changes whenever the engine has ended a run.
    outcomes: watch::Receiver<()>,
}

/// Goes on with the shop in the working directory, until `orders` orders have ended.
///
/// It prints a line for each bit of progress, by which its parent picks the moment of the kill.
pub async fn keep_shop(orders: u64, recover_first: bool) -> Result<()> {
    let database = SledCheckpointer::open(DATABASE)?;
    let running = Query::new().phase(Phase::Running);
    let cut_off = Archive::new(database.clone()).list(&running).await?;
    if !cut_off.is_empty() {
        println!("{FOUND_CUT_OFF_RUN}");
    }

    let notes = Notes::open()?;
    let batches_over = (0..).take_while(|batch| notes.has(&time_note(*batch)));
    let clock = ManualClock::new(UNIX_EPOCH + 4 * DAY * batches_over.count() as u32);
    if recover_first {
        let engine = example::engine(database.clone()).clock(clock.clone());
        engine.run_until_idle().await?;
        println!("{HAS_RECOVERED}");
    }

    let (shutdown, (ended, outcomes)) = (Control::new(), watch::channel(()));
    let engine = example::engine(database.clone())
        .clock(clock.clone())
        .control(&shutdown)
        .on_outcome(move |run, _| {
            println!("ran {}", run.thread());
            ended.send_replace(());
        });
    let customers = Customers {
        engine: engine.clone(),
        orders: (example::order().with_checkpointer(database.clone())).with_clock(clock.clone()),
        clock,
        notes,
        outcomes,
    };
    let shopping = async {
        customers.place(orders).await?;
        shutdown.drain();
        anyhow::Ok(())
    };
    tokio::try_join!(async { Ok(engine.run().await?) }, shopping)?;
    // The parcel of a cancelled order may still be on its way.
    example::engine(database)
        .clock(customers.clock)
        .run_until_idle()
        .await?;
    Ok(())
}

fn time_note(batch: u64) -> String {
    format!("four days have passed after batch {batch}")
}

impl Customers {
    async fn place(&self, orders: u64) -> Result<()> {
        for batch in 0..orders.div_ceil(BATCH) {
            let numbers = batch * BATCH..orders.min((batch + 1) * BATCH);
            let in_time = |order| self.act(order, "in time", Fate::of(order).actions);
            try_join_all(numbers.clone().map(in_time)).await?;

            // Time passes whether or not the engine has taken the payments that it acknowledged.
            let note = time_note(batch);
            if !self.notes.has(&note) {
                // Noted first, so that no later process has an earlier time.
                self.notes.once(note, async { Ok(()) }).await?;
                self.clock.advance(4 * DAY);
            }
            let late = |order| self.act(order, "late", Fate::of(order).late_actions);
            try_join_all(numbers.map(late)).await?;
        }
        for order in 0..orders {
            let end = self.until(order, has_ended);
            let note = format!("order {order} has ended");
            self.notes.once(note, async { end.await.map(drop) }).await?;
        }
        Ok(())
    }

    async fn act(&self, order: u64, when: &str, actions: &[Action]) -> Result<()> {
        for action in actions {
            let note = format!("order {order}, {when}: {action:?}");
            self.notes.once(note, self.perform(order, *action)).await?;
        }
        Ok(())
    }

    /// An action that was not acknowledged may have had its effect, so each is safe to repeat.
    async fn perform(&self, order: u64, action: Action) -> Result<()> {
        let thread = self.thread(order);
        let requests = self.engine.get("order")?.thread(thread.id());
        match action {
            Action::CheckOut(cents) => {
                let cart = json!({ "input": { "number": order, "cents": cents } });
                let checkout = self.engine.accept(requests.start(cart));
                checkout.id("checkout").await?;
            }
            Action::Answer(is_approved) => {
                if self.engine.find_run(thread.id(), "answer").await?.is_none() {
                    let question = self.until(order, asks).await?.question::<Approve>()?;
                    let answer = requests.resume(question.answer(is_approved));
                    self.engine.accept(answer).id("answer").await?;
                }
            }
            Action::Pay => {
                thread.signal(Paid { cents: LARGE }).id("payment").await?;
            }
            Action::Withdraw => {
                thread.signal(Withdrawn).id("withdrawal").await?;
            }
            Action::Cancel => {
                thread.cancel().await?;
            }
            Action::AwaitQuestion => {
                self.until(order, asks).await?;
            }
            Action::AwaitShipping => {
                self.until(order, is_shipping_or_over).await?;
            }
            Action::AwaitInvoice => {
                self.until(order, awaits_payment).await?;
            }
        }
        Ok(())
    }

    async fn until(
        &self,
        order: u64,
        condition: fn(&Status<OrderState>) -> bool,
    ) -> Result<Status<OrderState>> {
        let mut outcomes = self.outcomes.clone();
        loop {
            outcomes.mark_unchanged();
            let status = self.thread(order).status().await?;
            if condition(&status) {
                return Ok(status);
            }
            let next = tokio::time::timeout(PATIENCE, outcomes.changed()).await;
            let (phase, waits) = (status.phase(), status.waits());
            next.with_context(|| format!("the order is stuck: {phase}, {waits:?}"))??;
        }
    }

    fn thread(&self, order: u64) -> Thread<OrderState> {
        self.orders.thread(thread_id(order))
    }
}

fn asks(status: &Status<OrderState>) -> bool {
    !status.questions().is_empty()
}

fn awaits_payment(status: &Status<OrderState>) -> bool {
    let waits = status.waits();
    waits.iter().any(|wait| wait.reason == Reason::Timer)
}

fn is_shipping_or_over(status: &Status<OrderState>) -> bool {
    let waits = status.waits();
    has_ended(status)
        || waits
            .iter()
            .any(|wait| matches!(wait.reason, Reason::Child(_)))
}

/// A thread that does not exist yet is done too, but has no checkpoint.
fn has_ended(status: &Status<OrderState>) -> bool {
    let is_final = matches!(
        status.phase(),
        Phase::Done | Phase::Failed | Phase::Cancelled
    );
    is_final && status.checkpoint().is_some()
}
