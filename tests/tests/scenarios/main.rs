//! The recorded scenarios: played against LangGraph's results, crashed at each write, and killed.

mod crashes;
mod oracle;
mod research;
