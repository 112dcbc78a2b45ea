mod files;
mod metrics;
mod rotating;
mod sample;
mod server;
mod terminal;
