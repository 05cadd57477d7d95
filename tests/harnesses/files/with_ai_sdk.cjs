const { anthropic } = require("@ai-sdk/anthropic");
const { openai } = require("@ai-sdk/openai");
const { generateText } = require("ai");

(async () => {
  for (const model of [anthropic("claude-haiku-4-5"), openai("gpt-4o-mini")]) {
    console.log((await generateText({ model, prompt: "The capital of Peru is" })).text);
  }
})();
