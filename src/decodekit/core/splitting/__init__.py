"""Which trials train and which test, and which may trade labels. It sees only strata and time."""
