judge: {model: m}
