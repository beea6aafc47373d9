//! Running the turns of one thread.

use anyhow::{Result, bail, ensure};
use stepgraph::{Control, Event, Phase, Run, Status, Thread, Topic};
use stepgraph_agents::agent::{Approval, ApproveCall, Dialogue};
use stepgraph_agents::conversation::Slot;
use stepgraph_agents::middleware::Todos;
use stepgraph_agents::model::{Message, Role};

use super::approval::{self, Response};
use super::keyboard::Keyboard;
use super::progress::Progress;
use super::report;
use crate::output;

const TOPICS: [Topic; 3] = [Topic::Tokens, Topic::Updates, Topic::Subgraphs];

/// The agent's thread, with the flags that matter to all of its turns.
///
/// Each public method takes a turn as far as it can go, prints its report, and returns the phase in
/// which it left the thread. Without a keyboard, a call that needs approval is left waiting.
pub(super) struct Conversation {
    pub thread: Thread<Dialogue>,
    /// The real path of `--files`.
    pub folder: Option<String>,
    pub has_prices: bool,
    pub as_json: bool,
}

/// The folder with which the latest turn began. It is empty if there was none.
fn folder_slot() -> Slot<String> {
    Slot::new("cli-folder")
}

/// Whether a crash cut the last turn off, or it waits for approval.
fn is_unfinished(status: &Status<Dialogue>) -> bool {
    let phase = status.phase();
    matches!(
        phase,
        Phase::Running | Phase::Drained | Phase::Queued | Phase::Paused
    )
}

impl Conversation {
    /// Sends a message, once any unfinished turn has ended.
    ///
    /// If the last turn is unfinished or has failed, and began with this very message, the command
    /// is being run again. That turn then goes on, and the message is not sent twice.
    pub(super) async fn ask(
        &self,
        message: Message,
        mut keyboard: Option<&mut Keyboard>,
    ) -> Result<Phase> {
        let status = self.thread.status().await?;
        let has_stopped = is_unfinished(&status) || status.phase() == Phase::Failed;
        if has_stopped && is_last_input(&message, status.state()) {
            return self.go_on(keyboard).await;
        }
        if is_unfinished(&status) {
            let phase = self.go_on(keyboard.as_deref_mut()).await?;
            ensure!(
                phase == Phase::Done,
                "the message was not sent, because the turn before it did not finish"
            );
        }
        drop(status);

        let mut input = Dialogue::update().messages([message]);
        match &self.folder {
            Some(folder) => folder_slot().set(&mut input, folder)?,
            None => folder_slot().remove(&mut input),
        }
        // A turn that failed may have left a question open.
        let status = self
            .follow(self.thread.start(input).discard_pending())
            .await?;
        self.finish(status, keyboard).await
    }

    /// Goes on with the last turn, wherever it stopped. If it has ended, its reply is printed again.
    pub(super) async fn go_on(&self, keyboard: Option<&mut Keyboard>) -> Result<Phase> {
        let status = self.thread.status().await?;
        let id = self.thread.id();
        ensure!(
            status.checkpoint().is_some(),
            "the thread `{id}` has no turn to go on with"
        );
        let run = match status.phase() {
            Phase::Done => {
                if !self.as_json {
                    output::print_piece(report::reply(status.state()))?;
                    output::print("")?;
                }
                return self.finish(status, None).await;
            }
            Phase::Cancelled => bail!("the last turn was cancelled; send a new message"),
            Phase::Paused if !status.questions().is_empty() => None,
            Phase::Running | Phase::Drained | Phase::Queued => Some(self.thread.recover()),
            _ => Some(self.thread.proceed()),
        };
        self.check_folder(&status)?;
        let Some(run) = run else {
            return self.finish(status, keyboard).await;
        };
        if !self.as_json {
            output::print_note("Going on with the last turn.");
        }
        let status = self.follow(run).await?;
        self.finish(status, keyboard).await
    }

    /// Decides on the waiting call with this id. An id is asked for so that a command that is run
    /// twice cannot approve a later call unseen.
    pub(super) async fn answer(
        &self,
        id: &str,
        decision: Approval,
        keyboard: Option<&mut Keyboard>,
    ) -> Result<Phase> {
        let status = self.thread.status().await?;
        let questions = status.questions_of::<ApproveCall>()?;
        let Some(question) = questions
            .iter()
            .find(|asked| approval::short_id(asked) == id)
        else {
            bail!(
                "no call with the id {id} is waiting; `ask` with no message goes on with the turn"
            );
        };
        self.check_folder(&status)?;
        let status = self
            .follow(self.thread.resume(question.answer(decision)))
            .await?;
        self.finish(status, keyboard).await
    }

    /// Returns whether there is a turn to go on with. It is an error if these flags cannot.
    pub(super) async fn check_unfinished(&self) -> Result<bool> {
        let status = self.thread.status().await?;
        if is_unfinished(&status) {
            self.check_folder(&status)?;
        }
        Ok(is_unfinished(&status))
    }

    pub(super) async fn show_status(&self) -> Result<()> {
        let status = self.thread.status().await?;
        report::show_todos(&Todos::of(status.state())?);
        report::show_spending(&status, self.has_prices);
        Ok(())
    }

    /// A call that was meant for one folder must not run in another.
    fn check_folder(&self, status: &Status<Dialogue>) -> Result<()> {
        let began_with = folder_slot().get(status.state())?;
        if began_with == self.folder {
            return Ok(());
        }
        let flag = began_with.map_or("no --files".into(), |dir| format!("--files {dir}"));
        let id = self.thread.id();
        bail!(
            "the last turn began with {flag}; go on with the same, or end the turn with \
             `stepgraph threads cancel {id}`"
        )
    }

    /// Asks for approvals until none is waiting or nobody answers, and prints the turn's report.
    async fn finish(
        &self,
        mut status: Status<Dialogue>,
        mut keyboard: Option<&mut Keyboard>,
    ) -> Result<Phase> {
        // Each decision is stored as soon as it is made, so a crash asks none of them again.
        while let Some(keyboard) = keyboard.as_deref_mut()
            && let Some(question) = status.questions_of::<ApproveCall>()?.first()
        {
            status = match approval::ask(question, keyboard).await? {
                Response::Decided(decision) => {
                    self.follow(self.thread.resume(question.answer(decision)))
                        .await?
                }
                Response::Cancel => {
                    self.thread.cancel().await?;
                    self.thread.status().await?
                }
                Response::Left => break,
            };
        }
        if self.as_json {
            output::print_json(&report::json(self.thread.id(), &status, self.has_prices)?)?;
        } else {
            report::show(&status, self.has_prices)?;
        }
        Ok(status.phase())
    }

    /// Shows a run as it goes, and cancels it on Ctrl-C.
    async fn follow(&self, run: Run<Dialogue>) -> Result<Status<Dialogue>> {
        let mut interrupt = std::pin::pin!(tokio::signal::ctrl_c());
        let mut is_cancelled = false;
        let control = Control::new();
        let topics: &[Topic] = if self.as_json { &[] } else { &TOPICS };
        let mut events = run.control(&control).stream(topics);
        let mut progress = Progress::default();
        loop {
            let event = tokio::select! {
                // The signal is polled first, so that it is caught before anything is shown.
                biased;
                signal = &mut interrupt, if !is_cancelled => {
                    signal?;
                    is_cancelled = true;
                    control.cancel();
                    continue;
                }
                event = events.next() => event,
            };
            match event {
                Some(Ok(Event::End(outcome))) => {
                    progress.end_line()?;
                    return Ok(outcome.status().clone());
                }
                Some(Ok(event)) => progress.show(event)?,
                Some(Err(error)) => {
                    progress.end_line()?;
                    return Err(error.into());
                }
                None => bail!("the run ended without an outcome"),
            }
        }
    }
}

fn is_last_input(message: &Message, dialogue: &Dialogue) -> bool {
    let last = dialogue.messages.iter().rfind(|m| m.role == Role::User);
    last.is_some_and(|last| last.content == message.content && last.parts == message.parts)
}
