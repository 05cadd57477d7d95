const OpenAI = require("openai");
(async () => {
  const asked = { model: "gpt-4o-mini", messages: [{ role: "user", content: "hi" }] };
  const client = new OpenAI();
  console.log((await client.chat.completions.create(asked)).choices[0].message.content);
  console.log(await client.chat.completions.stream(asked).finalContent());
})();
