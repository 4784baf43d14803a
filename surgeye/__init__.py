"""Ask questions about surgical video and get answers that cite their evidence."""
