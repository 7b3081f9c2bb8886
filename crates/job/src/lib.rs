//! What the launcher and its ranks agree on: settings, the job's description, control messages.
