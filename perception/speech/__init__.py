"""Speech to text, for spoken questions and notes. Sound is only ever held in memory."""
