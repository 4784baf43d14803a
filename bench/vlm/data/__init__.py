"""SurgVLM's four data stages: `scene` cleans, `facts` joins, `glossary` explains and `conversations` varies."""
