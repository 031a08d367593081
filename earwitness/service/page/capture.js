// An audio worklet: hands the microphone's samples on as 16-bit integers, about ten times a second.

registerProcessor("capture", class extends AudioWorkletProcessor {
  held = [];

  constructor() {
    super();
    this.port.onmessage = () => {
      this.send();
      this.port.postMessage("end");
    };
  }

  send() {
    if (this.held.length) this.port.postMessage(Int16Array.from(this.held.splice(0)));
  }

  process([[samples = []]]) {
    for (const sample of samples) this.held.push(Math.max(-1, Math.min(1, sample)) * 32767);
    if (this.held.length >= sampleRate / 10) this.send();
    return true;
  }
});
