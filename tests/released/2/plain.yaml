{
 "instrument": "plain",
 "version": "v2",
 "files": [
  {
   "role": "prompt-asset",
   "path": "prompt.txt"
  }
 ],
 "reuse": {
  "judge": [
   "prompt.txt"
  ]
 }
}