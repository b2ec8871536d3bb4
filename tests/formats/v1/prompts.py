SYSTEM = "You check short answers to general questions."

SCORE = """Rate from 0 to 1 how well the answer is supported.

Question: {question}
Answer: {answer}

Reply as {{"result": {{"score": 0.5, "quotes": ["..."], "note": ""}}}}."""
