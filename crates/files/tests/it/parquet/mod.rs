mod damage;
mod decoding;
mod generate;
mod pruning;
