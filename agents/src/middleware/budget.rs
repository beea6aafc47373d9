//! A limit on what a thread spends on models.

use std::fmt;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use stepgraph::{Context, Declarations, Error, ErrorKind, NodeResult, Question, Result};

use super::notice::end_turn;
use super::{Middleware, ModelCall, ModelOutput, NextModel, NextTool, ToolRequest};
use crate::conversation::{HasSlots, Slot};
use crate::model::{Guards, Prices, Spent};
use crate::tool::ToolOutput;

/// Stops an agent once its thread has spent a number of tokens, an amount of money or a number of
/// model calls.
///
/// It counts all that [`Spent`] does: the agent, its middleware, its tools and its sub-agents at any
/// depth. It is checked before each of the agent's rounds, and before each model call inside a tool.
/// What has begun is finished, so the limit may be passed by one round, or by one call of each tool
/// that runs in parallel.
///
/// A sub-agent that is stopped fails, and its caller gets the reason as the tool's result. The agent
/// that has the budget then ends its turn with a reply that says so, unless it [asks](Self::asks) or
/// [fails](Self::fails).
///
/// ```
/// # use stepgraph_agents::{agent::Agent, middleware::Budget, model::{Chat, Scripted}};
/// # let chat = Chat::new(Scripted::new([]));
/// let agent = Agent::new(chat)
///     .with(Budget::tokens(5_000_000))
///     .with(Budget::calls(50).per_turn().asks());
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Budget {
    measure: Measure,
    limit: f64,
    is_per_turn: bool,
    when_spent: WhenSpent,
}

/// What a [`Budget`] counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Measure {
    /// Tokens read and written.
    Tokens,
    /// Money, by each model's [prices](crate::model::Chat::prices).
    Cost,
    /// Calls that a model has answered.
    Calls,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum WhenSpent {
    EndTurn,
    Ask,
    Fail,
}

/// A [`Budget`] has run out. As a question, it asks whether to allow as much again.
#[derive(Question, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[question(answer = bool)]
#[non_exhaustive]
pub struct BudgetSpent {
    /// What is counted.
    pub measure: Measure,
    /// How much was allowed.
    pub limit: f64,
    /// How much of that has been spent.
    pub spent: f64,
}

/// The recorded result of the check before a round.
#[derive(Serialize, Deserialize)]
struct Check {
    /// The thread's total.
    total: f64,
    exhausted: Option<BudgetSpent>,
}

impl Budget {
    /// Allows a thread this many tokens, read and written.
    pub fn tokens(tokens: u64) -> Self {
        Self::new(Measure::Tokens, tokens as f64)
    }

    /// Allows a thread this much money. A call to a model that has no
    /// [prices](crate::model::Chat::prices) fails the run, and so does an amount that is not a number.
    pub fn cost(amount: f64) -> Self {
        Self::new(Measure::Cost, amount)
    }

    /// Allows a thread this many model calls.
    pub fn calls(calls: u64) -> Self {
        Self::new(Measure::Calls, calls as f64)
    }

    /// Allows that much for each input, and not for the whole thread.
    pub fn per_turn(self) -> Self {
        Self {
            is_per_turn: true,
            ..self
        }
    }

    /// When it runs out, asks a person [`BudgetSpent`]. `true` allows as much again, and `false` ends the turn.
    pub fn asks(self) -> Self {
        Self {
            when_spent: WhenSpent::Ask,
            ..self
        }
    }

    /// When it runs out, fails the run with [`BudgetSpent`]. With a higher limit, the thread can proceed.
    pub fn fails(self) -> Self {
        Self {
            when_spent: WhenSpent::Fail,
            ..self
        }
    }

    fn new(measure: Measure, limit: f64) -> Self {
        Self {
            measure,
            limit,
            is_per_turn: false,
            when_spent: WhenSpent::EndTurn,
        }
    }

    /// Holds the thread's total at the start of the present allowance. Budgets of different kinds have
    /// different slots, so that a person who extends one does not extend a hard limit beside it.
    fn slot(&self) -> Slot<f64> {
        let period = if self.is_per_turn { "turn" } else { "thread" };
        let asks = if self.when_spent == WhenSpent::Ask {
            "/asks"
        } else {
            ""
        };
        Slot::new("budget").at(&format!("{}/{period}{asks}", self.measure.name()))
    }

    /// Returns `None` if an allowance is yet to begin.
    fn start(&self, state: &impl HasSlots, is_new_turn: bool) -> Result<Option<f64>> {
        match (self.is_per_turn, self.when_spent) {
            (true, _) if is_new_turn => Ok(None),
            (true, _) => self.slot().get(state),
            (false, WhenSpent::Ask) => Ok(self.slot().get(state)?.or(Some(0.0))),
            // No edit of the state can lift a hard limit on the thread.
            (false, _) => Ok(Some(0.0)),
        }
    }

    fn check(&self, start: Option<f64>, ctx: &Context) -> NodeResult<Check> {
        if self.limit.is_nan() {
            return Err(Error::new(ErrorKind::Usage, "the cost budget is not a number").into());
        }
        let total = self.measure.of(Spent::of(ctx));
        let spent = total - start.unwrap_or(total);
        let exhausted = (spent >= self.limit).then_some(BudgetSpent {
            measure: self.measure,
            limit: self.limit,
            spent,
        });
        Ok(Check { total, exhausted })
    }

    fn require_prices(&self, prices: Option<&Prices>) -> NodeResult<()> {
        if self.measure == Measure::Cost && prices.is_none() {
            let message =
                "a cost budget cannot count a model that has no prices; see `Chat::prices`";
            return Err(Error::new(ErrorKind::Usage, message).into());
        }
        Ok(())
    }
}

#[async_trait]
impl<S: HasSlots> Middleware<S> for Budget {
    fn declarations(&self) -> Declarations {
        Declarations::new().asks::<BudgetSpent>()
    }

    async fn around_model(
        &self,
        mut call: ModelCall<S>,
        state: &S,
        ctx: &Context,
        next: &NextModel<'_, S>,
    ) -> NodeResult<ModelOutput<S>> {
        let start = self.start(state, call.is_first)?;
        let check = ctx.step("check", |_| async {
            let check = self.check(start, ctx)?;
            match check.exhausted {
                // A step that fails is not recorded, so a run that proceeds checks again.
                Some(spent) if self.when_spent == WhenSpent::Fail => Err(spent.into()),
                _ => Ok(check),
            }
        });
        let Check { total, exhausted } = check.await?;
        let mut begins_allowance = start.is_none();
        if let Some(spent) = exhausted {
            let asks = self.when_spent == WhenSpent::Ask;
            begins_allowance = asks && ctx.interrupt("extend", spent.clone()).await?;
            if !begins_allowance {
                ctx.emit("budget_spent", &spent).await?;
                return Ok(end_turn(
                    call,
                    "budget",
                    format!("I have stopped, because {spent}."),
                    ctx,
                )
                .await);
            }
        }
        if begins_allowance {
            self.slot().set(&mut call.update, &total)?;
        }
        let budget = *self;
        let guards = Guards::of(ctx).model(move |prices, _| budget.require_prices(prices));
        next.run_with(call, guards).await
    }

    async fn around_tool(
        &self,
        request: ToolRequest,
        state: &S,
        ctx: &Context,
        next: &NextTool<'_, S>,
    ) -> NodeResult<ToolOutput<S>> {
        let budget = *self;
        let start = self.start(state, false)?;
        let guards = Guards::of(ctx).model(move |prices, ctx| {
            budget.require_prices(prices)?;
            match budget.check(start, ctx)?.exhausted {
                Some(spent) => Err(spent.into()),
                None => Ok(()),
            }
        });
        next.run_with(request, guards).await
    }
}

impl Measure {
    fn of(self, spent: Spent) -> f64 {
        match self {
            Self::Tokens => spent.usage.total() as f64,
            Self::Cost => spent.cost,
            Self::Calls => spent.calls as f64,
        }
    }

    /// It is part of a slot's name, so it cannot change.
    fn name(self) -> &'static str {
        match self {
            Self::Tokens => "tokens",
            Self::Cost => "cost",
            Self::Calls => "calls",
        }
    }
}

impl fmt::Display for BudgetSpent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { limit, spent, .. } = self;
        match self.measure {
            Measure::Tokens => write!(f, "the budget of {limit} tokens has run out ({spent} used)"),
            Measure::Cost => write!(
                f,
                "the cost budget of {limit} has run out ({spent:.4} spent)"
            ),
            Measure::Calls => write!(
                f,
                "the budget of {limit} model calls has run out ({spent} made)"
            ),
        }
    }
}

impl std::error::Error for BudgetSpent {}
