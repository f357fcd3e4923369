"""From keys to text, and from text to the keys that are likely next. It knows nothing of EEG."""
