//! Keeping on looking: the one poller, and the state that a watch builds from its answers.

mod flows;
mod picture;
mod poller;
mod probing;
mod progress;
mod watch;

pub use flows::{FlowPicture, Flows};
pub use picture::Picture;
pub use poller::{Looks, Poll, Poller, Until, next_before, one_line};
pub use probing::Round;
pub use progress::progress_bar;
pub use watch::Watch;
