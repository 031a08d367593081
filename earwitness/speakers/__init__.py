"""Who spoke: the handout's method, enrolment, rejection and experiments."""
