"""Types and arithmetic that every stage shares. No I/O, and the clock is passed in."""
