mod damage;
mod decoding;
mod encoding;
mod generate;
mod pruning;
