"""The routes that programs call: cases, questions, queries, traces and perception."""
