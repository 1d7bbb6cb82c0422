"""The event log: what an observer of a drill can write down."""
