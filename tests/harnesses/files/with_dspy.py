import dspy

dspy.configure(lm=dspy.LM("openai/gpt-4o-mini", cache=False))
for _ in range(2):
    print(dspy.Predict("question -> answer")(question="The capital of Peru is").answer)
