"""Ways to answer a question. Each is an async function of a question and a `Trace`."""
