"""Background work. DBOS owns each job's state, and no code outside this package knows about workers."""
