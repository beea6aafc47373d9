//! The machine by itself. No node runs here: the tests hand it the results.

mod next_action;
mod schedule;
mod superstep;
mod support;
mod upgrade;
